// Package onnxtest gives tests the real ONNX Runtime.
package onnxtest

import (
	"testing"

	"vitrine/runtime/onnx"
)

// Open returns a Runtime on the CPU, and first installs the library if the user's cache lacks it.
func Open(t testing.TB) *onnx.Runtime {
	t.Helper()
	return OpenWith(t, onnx.Options{})
}

// OpenWith is Open with options other than the library.
func OpenWith(t testing.TB, options onnx.Options) *onnx.Runtime {
	t.Helper()
	var err error
	if options.Library, err = onnx.Install(t.Context(), onnx.CPU, ""); err != nil {
		t.Fatal(err)
	}
	rt, err := onnx.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	return rt
}

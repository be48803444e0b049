package onnx

import (
	"fmt"
	"slices"

	ort "github.com/yalue/onnxruntime_go"
)

// Tensor lends a slice to a run, as an input to read or an output to fill.
type Tensor func() (ort.Value, error)

// NewTensor views the start of data, without copying, as a tensor of the given shape.
func NewTensor[T ort.TensorData](data []T, shape ...int) Tensor {
	return func() (ort.Value, error) {
		dimensions := make(ort.Shape, len(shape))
		for i, n := range shape {
			dimensions[i] = int64(n)
		}
		return ort.NewTensor(dimensions, data)
	}
}

// Session is a loaded graph. Runs may be concurrent, and must have ended before Close.
type Session struct {
	session *ort.DynamicAdvancedSession
}

// NewSession loads a serialised ONNX model. Run takes tensors in the order of the names given here.
func (rt *Runtime) NewSession(graph []byte, inputs, outputs []string) (*Session, error) {
	options, err := rt.sessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // It fails only when called twice.
	session, err := ort.NewDynamicAdvancedSessionWithONNXData(graph, inputs, outputs, options)
	if err != nil {
		return nil, fmt.Errorf("load the graph on %s: %w", rt.Provider(), err)
	}
	return &Session{session}, nil
}

// Run fills the outputs, whose shapes must be the ones that the graph gives them. No native memory
// outlives the call.
func (s *Session) Run(inputs, outputs []Tensor) error {
	values := make([]ort.Value, 0, len(inputs)+len(outputs))
	defer func() {
		for _, value := range values {
			_ = value.Destroy() // A tensor's never fails.
		}
	}()
	for _, tensor := range slices.Concat(inputs, outputs) {
		value, err := tensor()
		if err != nil {
			return fmt.Errorf("make tensor %d: %w", len(values), err)
		}
		values = append(values, value)
	}
	return s.session.Run(values[:len(inputs)], values[len(inputs):])
}

// Close frees the graph.
func (s *Session) Close() error { return s.session.Destroy() }

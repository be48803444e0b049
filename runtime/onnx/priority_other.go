//go:build !linux

package onnx

func giveWay() {}

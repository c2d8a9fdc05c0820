//! Models as C, ONNX and safetensors files.

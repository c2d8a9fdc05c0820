//! Models saved as C, ONNX and safetensors, and loaded again.
//!
//! `tick` lowers the one description of a model's step to a [`program::Program`] over vectors. The C and ONNX writers
//! only print that program.

mod c;
mod c_body;
mod c_maths;
mod c_self_test;
mod onnx;
mod onnx_messages;
mod prediction;
mod program;
mod pytorch;
mod saved;
mod tick;

pub use c::to_c;
pub use onnx::to_onnx;
pub use pytorch::Sequential;
pub use saved::{from_safetensors, load, to_safetensors};

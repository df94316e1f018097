//! Whole CUDA programs: stand-ins for the runtime and the driver library, over one simulated device.

mod capture;

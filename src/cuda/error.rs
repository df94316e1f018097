//! CUDA's errors. The runtime and the driver number them alike, and name them apart.

use crate::diagnostic::Diagnostic;
use crate::exec::{Cause, Failure, FailureKind};

/// How a call went.
pub type Answer<T = ()> = Result<T, Error>;

macro_rules! errors {
    ($($variant:ident $code:literal $runtime:literal $driver:literal $text:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error {
            $($variant = $code,)*
        }

        const ERRORS: &[Description] = &[
            Description { code: 0, runtime: "cudaSuccess", driver: "CUDA_SUCCESS", text: "no error" },
            // Never returned, but programs print them.
            Description { code: 35, runtime: "cudaErrorInsufficientDriver", driver: "CUDA_ERROR_UNKNOWN", text: "the driver is too old" },
            Description { code: 100, runtime: "cudaErrorNoDevice", driver: "CUDA_ERROR_NO_DEVICE", text: "no CUDA-capable device is detected" },
            Description { code: 600, runtime: "cudaErrorNotReady", driver: "CUDA_ERROR_NOT_READY", text: "device not ready" },
            // The shim's own, for a call from a signal handler.
            Description { code: 800, runtime: "cudaErrorNotPermitted", driver: "CUDA_ERROR_NOT_PERMITTED", text: "operation not permitted" },
            $(Description {
                code: $code,
                runtime: concat!("cudaError", $runtime),
                driver: concat!("CUDA_ERROR_", $driver),
                text: $text,
            },)*
        ];
    };
}

// One that only the runtime has is the driver's `INVALID_VALUE`, or whichever `for_driver` says.
errors! {
    InvalidValue 1 "InvalidValue" "INVALID_VALUE" "invalid argument";
    OutOfMemory 2 "MemoryAllocation" "OUT_OF_MEMORY" "out of memory";
    NotInitialized 3 "InitializationError" "NOT_INITIALIZED" "initialization error";
    InvalidConfiguration 9 "InvalidConfiguration" "INVALID_VALUE" "invalid configuration argument";
    InvalidPitch 12 "InvalidPitchValue" "INVALID_VALUE" "invalid pitch argument";
    InvalidSymbol 13 "InvalidSymbol" "INVALID_VALUE" "invalid device symbol";
    InvalidTexture 18 "InvalidTexture" "INVALID_VALUE" "invalid texture reference";
    UnboundTexture 19 "InvalidTextureBinding" "INVALID_VALUE" "texture is not bound to a pointer";
    InvalidChannels 20 "InvalidChannelDescriptor" "INVALID_VALUE" "invalid channel descriptor";
    InvalidDirection 21 "InvalidMemcpyDirection" "INVALID_VALUE" "invalid copy direction for memcpy";
    MissingConfiguration 52 "MissingConfiguration" "INVALID_VALUE" "a launch has no configuration";
    InvalidFunction 98 "InvalidDeviceFunction" "INVALID_HANDLE" "invalid device function";
    InvalidDevice 101 "InvalidDevice" "INVALID_DEVICE" "invalid device ordinal";
    InvalidImage 200 "InvalidKernelImage" "INVALID_IMAGE" "device kernel image is invalid";
    InvalidContext 201 "DeviceUninitialized" "INVALID_CONTEXT" "invalid device context";
    NoImage 209 "NoKernelImageForDevice" "NO_BINARY_FOR_GPU" "no kernel image is available for execution on the device";
    UnsupportedLimit 215 "UnsupportedLimit" "UNSUPPORTED_LIMIT" "limit is not supported on this architecture";
    InvalidPtx 218 "InvalidPtx" "INVALID_PTX" "a PTX JIT compilation failed";
    FileNotFound 301 "FileNotFound" "FILE_NOT_FOUND" "file not found";
    InvalidHandle 400 "InvalidResourceHandle" "INVALID_HANDLE" "invalid resource handle";
    NotFound 500 "SymbolNotFound" "NOT_FOUND" "named symbol not found";
    IllegalAddress 700 "IllegalAddress" "ILLEGAL_ADDRESS" "an illegal memory access was encountered";
    OutOfResources 701 "LaunchOutOfResources" "LAUNCH_OUT_OF_RESOURCES" "too many resources requested for launch";
    Timeout 702 "LaunchTimeout" "LAUNCH_TIMEOUT" "the launch timed out and was terminated";
    Assertion 710 "Assert" "ASSERT" "device-side assert triggered";
    AlreadyRegistered 712 "HostMemoryAlreadyRegistered" "HOST_MEMORY_ALREADY_REGISTERED" "host memory is already registered";
    NotRegistered 713 "HostMemoryNotRegistered" "HOST_MEMORY_NOT_REGISTERED" "host memory is not registered";
    Misaligned 716 "MisalignedAddress" "MISALIGNED_ADDRESS" "misaligned address";
    InvalidSpace 717 "InvalidAddressSpace" "INVALID_ADDRESS_SPACE" "operation not supported on global/shared address space";
    LaunchFailed 719 "LaunchFailure" "LAUNCH_FAILED" "unspecified launch failure";
    CooperativeTooLarge 720 "CooperativeLaunchTooLarge" "COOPERATIVE_LAUNCH_TOO_LARGE" "too many blocks in cooperative launch";
    NotSupported 801 "NotSupported" "NOT_SUPPORTED" "operation not supported";
    InvalidCluster 912 "InvalidClusterSize" "INVALID_CLUSTER_SIZE" "invalid cluster size";
    Unknown 999 "Unknown" "UNKNOWN" "unknown error";
}

/// An error, with its reason for the user.
#[derive(Clone)]
pub struct Refusal {
    pub error: Error,
    pub why: Diagnostic,
}

pub struct Description {
    code: u32,
    pub runtime: &'static str,
    pub driver: &'static str,
    pub text: &'static str,
}

impl Description {
    pub fn of(code: u32) -> Option<&'static Self> {
        ERRORS.iter().find(|error| error.code == code)
    }
}

impl Error {
    pub fn for_driver(self) -> Self {
        match self {
            Self::InvalidFunction => Self::InvalidHandle,
            _ if (4..100).contains(&(self as u32)) => Self::InvalidValue,
            _ => self,
        }
    }

    pub fn of(failure: &Failure) -> Self {
        match (failure.cause, failure.kind) {
            (Some(Cause::Address | Cause::StrayLoad), _) => Self::IllegalAddress,
            (Some(Cause::Alignment), _) => Self::Misaligned,
            (Some(Cause::Space), _) => Self::InvalidSpace,
            (Some(Cause::Assertion), _) => Self::Assertion,
            (Some(Cause::Resources), _) => Self::OutOfResources,
            (Some(Cause::Cooperation), _) => Self::CooperativeTooLarge,
            (Some(Cause::Cluster), _) => Self::InvalidCluster,
            (None, FailureKind::Invalid) => Self::InvalidConfiguration,
            (None, FailureKind::Fault) => Self::LaunchFailed,
            (None, FailureKind::Deadlock | FailureKind::Timeout) => Self::Timeout,
        }
    }
}

/// The program has gone, so nobody will read the answer.
impl From<std::io::Error> for Error {
    fn from(_: std::io::Error) -> Self {
        Self::Unknown
    }
}

//! Finds, before a program starts, that it needs NVIDIA's driver.

use std::fs::File;
use std::path::Path;

use object::elf::DT_NEEDED;
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ReadCache};

use crate::diagnostic::Diagnostic;

/// Libraries that reach the driver through NVIDIA's private interfaces, by the start of their soname.
const CLOSED_LIBRARIES: [(&str, &str); 11] = [
    ("libcublas", "cuBLAS"),
    ("libcudnn", "cuDNN"),
    ("libcufft", "cuFFT"),
    ("libcurand", "cuRAND"),
    ("libcusolver", "cuSOLVER"),
    ("libcusparse", "cuSPARSE"),
    ("libcutensor", "cuTENSOR"),
    ("libnccl", "NCCL"),
    ("libnpp", "NPP"),
    ("libnvjpeg", "nvJPEG"),
    ("libnvinfer", "TensorRT"),
];

const RELINK: &str = "link it with `-cudart shared`: put NVCC_APPEND_FLAGS='-cudart shared' before \
    its build, or give CMake -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared";

/// For a program that turns out to need it while it runs.
pub fn private_interfaces() -> Diagnostic {
    let message = "the program asks for the private interfaces of NVIDIA's driver, which the static \
        runtime needs, and so CuPy, PyTorch, cuBLAS and other closed libraries";
    Diagnostic::new(message).help(format!("if the code is yours, {RELINK}"))
}

/// Passes whatever is no ELF file, such as a script. The user knows it as `given`.
pub fn check(path: &Path, given: &Path) -> Result<(), Diagnostic> {
    let Ok(cache) = File::open(path).map(ReadCache::new) else { return Ok(()) };
    let Ok(file) = ElfFile64::<Endianness, _>::parse(&cache) else { return Ok(()) };
    let needed = needed_libraries(&file).unwrap_or_default();
    let needs = |start: &str| needed.iter().any(|soname| soname.starts_with(start));
    let refusal = |what: &str, remedy: &str| {
        Err(Diagnostic::new(format!("`{}` {what}", given.display()))
            .help(remedy)
            .more_help("`--force` starts it all the same"))
    };
    // A program of the driver's API may carry a static runtime that it never calls.
    let has_device_code = file.section_by_name(".nvFatBinSegment").is_some();
    if has_device_code && !needs("libcudart.") && !needs("libcuda.") {
        return refusal("has NVIDIA's static runtime, which needs NVIDIA's driver", RELINK);
    }
    let is_known =
        |soname: &String| !soname.starts_with("libcudart.") || super::shim::has_library(soname);
    if let Some(soname) = needed.iter().find(|soname| !is_known(soname)) {
        return refusal(&format!("needs {soname}"), "build it with CUDA 11, 12 or 13");
    }
    match CLOSED_LIBRARIES.iter().find(|(start, _)| needs(start)) {
        Some((_, name)) => refusal(
            &format!("uses {name}, a closed library that needs NVIDIA's driver"),
            "put kernels with source in the place of its calls, such as CUTLASS's, CUB's or Thrust's",
        ),
        None => Ok(()),
    }
}

fn needed_libraries<'a>(
    file: &ElfFile64<'a, Endianness, &'a ReadCache<File>>,
) -> Option<Vec<String>> {
    let sections = file.elf_section_table();
    let endian = file.endian();
    let (entries, strings) = sections.dynamic(endian, file.data()).ok()??;
    let strings = sections.strings(endian, file.data(), strings).ok()?;
    let needed = entries.iter().filter(|entry| entry.tag(endian) == DT_NEEDED);
    let names = needed.filter_map(|entry| entry.string(endian, strings).ok());
    Some(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

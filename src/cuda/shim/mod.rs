//! The stand-ins for CUDA's libraries, in a folder that only this user can enter.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

use crate::diagnostic::{Diagnostic, unwritable};

macro_rules! libraries {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))),*]
    };
}

const LIBRARIES: &[(&str, &[u8])] = libraries![
    "libcuda.so.1",
    "libcudart.so.12",
    "libcudart.so.13",
    "libcudart.so.11.0",
    "libwarpsim_jit_link.so"
];

/// A folder for what a running program may look for by name, and nvcc's linker must not find.
const SEARCHED: &str = "searched";

/// With the folder's own name and the socket's, a path stays within the 108 bytes that a socket's may have.
const LONGEST_PARENT: usize = 80;

/// Its files and the socket go when it is dropped.
pub struct Shim(TempDir);

impl Shim {
    pub fn install() -> Result<Self, Diagnostic> {
        let parents = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        let mut builder = tempfile::Builder::new();
        builder.prefix("warpsim-").permissions(Permissions::from_mode(0o700));
        let mut usable = parents.iter().filter(|parent| can_hold_libraries(parent));
        let folder =
            usable.find_map(|parent| builder.tempdir_in(parent).ok()).ok_or_else(|| {
                Diagnostic::new("no temporary folder can hold the stand-ins for CUDA's libraries")
                    .help("set TMPDIR to a short, plain path on a file system that allows programs")
            })?;
        fill(folder.path()).map_err(|error| unwritable(folder.path(), &error))?;
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn socket(&self) -> PathBuf {
        self.folder().join("socket")
    }

    /// Has `command`, and whatever it starts, load the stand-ins.
    pub fn put_in_place(&self, command: &mut Command) {
        let paths: Vec<OsString> =
            LIBRARIES.iter().map(|(name, _)| self.folder().join(name).into()).collect();
        let own = |name| env::var_os(name).filter(|value| !value.is_empty());
        let joined = |parts: &[Option<OsString>], separator: &str| {
            parts.iter().flatten().cloned().collect::<Vec<_>>().join(OsStr::new(separator))
        };
        // A program's own `DT_RPATH` beats the search path, but not a library that is already loaded.
        let preloaded = [own("LD_PRELOAD"), Some(paths.join(OsStr::new(":")))];
        let searched = [Some(self.folder().join(SEARCHED).into()), own("LD_LIBRARY_PATH")];
        // With line information a cubin holds its PTX, and PyCUDA's older ones may have none.
        let nvcc_flags = [own("NVCC_APPEND_FLAGS"), Some("-lineinfo".into())];
        // AddressSanitizer would refuse to start behind a preloaded library.
        let sanitizer = [Some("verify_asan_link_order=0".into()), own("ASAN_OPTIONS")];
        command
            .env("ASAN_OPTIONS", joined(&sanitizer, ":"))
            .env("WARPSIM_SOCKET", self.socket())
            .env("LD_PRELOAD", joined(&preloaded, ":"))
            .env("LD_LIBRARY_PATH", joined(&searched, ":"))
            .env("NVCC_APPEND_FLAGS", joined(&nvcc_flags, " "))
            .env("PYCUDA_DISABLE_CACHE", "1")
            .env("TRITON_LIBCUDA_PATH", self.folder());
    }
}

fn fill(folder: &Path) -> io::Result<()> {
    LIBRARIES.iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))?;
    symlink("libcuda.so.1", folder.join("libcuda.so"))?;
    let searched = folder.join(SEARCHED);
    fs::create_dir(&searched)?;
    let plain_names = [("libcuda.so", "libcuda.so.1"), ("libcudart.so", "libcudart.so.12")];
    for (name, library) in LIBRARIES.iter().map(|&(name, _)| (name, name)).chain(plain_names) {
        symlink(folder.join(library), searched.join(name))?;
    }
    // PyCUDA insists on this library, which `cuLinkAddFile` ignores.
    fs::write(searched.join("libcudadevrt.a"), "")
}

/// The loader splits its lists at spaces and colons, and nvcc passes paths through a shell.
fn can_hold_libraries(folder: &Path) -> bool {
    let path = folder.as_os_str().as_encoded_bytes();
    folder.is_absolute()
        && path.len() <= LONGEST_PARENT
        && path.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+@".contains(byte))
        && statvfs(folder).is_ok_and(|mount| !mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

pub fn has_library(soname: &str) -> bool {
    LIBRARIES.iter().any(|&(name, _)| name == soname)
}

//! Programs that crash, fork, use threads or are interrupted.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{Bench, column, rows, warpsim};

fn is_running(pid: &str) -> bool {
    Path::new("/proc").join(pid.trim()).exists()
}

#[test]
fn a_crash_keeps_the_rows_and_the_summary_and_gives_the_shells_status() {
    let bench = Bench::with_main(
        "int *data = allocate(1); launch(&add, 1, data, 0); CALL(cudaMemcpy, data, 8, 4, TO_DEVICE);",
    );
    (bench.exec("").ends_with(128 + 11))
        .says_once("`cudaMemcpy` cannot read the host's memory at 0x8")
        .says_once("ended by SIGSEGV");
    assert_eq!(column(&bench.launches(), "kernel"), ["add"]);
    assert_eq!(column(&rows(&bench.path("results/app/kernels.csv")), "launches"), ["1"]);
    assert!(bench.has_left_no_files());
}

#[test]
fn a_signal_during_a_launch_ends_a_program_that_ignores_it_and_keeps_what_came_before() {
    let bench = Bench::with_main(
        r#"signal(SIGINT, SIG_IGN), signal(SIGTERM, SIG_IGN);
           int *data = allocate(1);
           launch(&add, 1, data, 0);
           printf("%d\n%s\n", getpid(), getenv("WARPSIM_SOCKET")), fflush(stdout);
           launch(&spin, 1, data, 0);"#,
    );
    for signal in [Signal::INT, Signal::TERM] {
        let mut command = warpsim("exec --capture captured ./app");
        let command = bench.prepare(&mut command).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let (pid, socket) = (lines.next().unwrap(), lines.next().unwrap());
        let folder = Path::new(&socket).parent().unwrap();
        assert_eq!(fs::metadata(folder).unwrap().permissions().mode() & 0o777, 0o700);

        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(128 + signal.as_raw()));
        assert!(!is_running(&pid) && !folder.exists());
        assert_eq!(column(&bench.launches(), "kernel"), ["add"]);
        bench.warpsim("run captured/app.toml --out replayed").succeeds();
    }
}

#[test]
fn a_child_has_a_device_of_its_own_if_it_is_forked_before_its_parent_uses_one() {
    let bench = Bench::with_source(
        r#"void work(void) {
               int *data = allocate(1);
               SHOW(launch(&add, 1, data, 0));
               printf("%d\n", first_of(data)), fflush(stdout);
           }
           int main(void) {
               int go[2], token;
               pipe(go);
               if (!fork()) read(go[0], &token, 1), work(), exit(0);
               work();
               write(go[1], &token, 1), wait(0);
               if (!fork()) work(), exit(0);
               wait(0), work();
           }"#,
    );
    (bench.exec("").succeeds())
        .prints("cudaSuccess 1 cudaSuccess 1 cudaErrorInitializationError -1 cudaSuccess 1")
        .says_once("forked after its parent");
    assert_eq!(column(&bench.launches(), "process"), ["1", "2", "1"]);
}

#[test]
fn threads_share_a_device_and_lose_no_launch() {
    let bench = Bench::with_source(
        r#"void *work(void *data) { for (int i = 0; i < 25; i++) launch(&add, 1, data, 0); return 0; }
           int main(void) {
               int *data = allocate(1);
               pthread_t threads[8];
               for (int i = 0; i < 8; i++) pthread_create(threads + i, 0, work, data);
               for (int i = 0; i < 8; i++) pthread_join(threads[i], 0);
               printf("%d\n", first_of(data));
           }"#,
    );
    bench.exec("").prints("200");
    assert_eq!(bench.launches().len(), 200);
}

#[test]
fn a_daemon_does_not_outlive_the_program_whose_status_is_kept() {
    let bench = Bench::with_main(
        r#"if (fork()) return wait(0), 42;
           setsid();
           int daemon = fork();
           if (daemon) printf("%d\n", daemon); else pause();"#,
    );
    let ran = bench.exec("");
    ran.ends_with(42).says_once("killed 1 of its processes");
    assert!(!is_running(&ran.stdout));
}

#[test]
fn a_signal_handler_or_another_thread_can_exit_during_a_launch() {
    for watchdog in
        ["signal(SIGALRM, quit), ualarm(200000, 0)", "pthread_create(&(pthread_t){0}, 0, doze, 0)"]
    {
        Bench::with_source(&format!(
            "void quit(int unused) {{ exit(3); }}
             void *doze(void *unused) {{ usleep(200000), exit(3); }}
             int main(void) {{ int *data = allocate(1); {watchdog}; launch(&spin, 1, data, 0); }}"
        ))
        .exec("")
        .ends_with(3);
    }
}

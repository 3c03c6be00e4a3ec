//! Runs `cue` once, with nothing to read and little to spend.

use std::{
    env,
    fs::File,
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use super::RenderError;

const MAX_MEMORY: u64 = 512 << 20;
const MAX_OUTPUT: u64 = 4 << 20;
const MAX_COMPLAINT: usize = 400;
/// In cue's complaints, a quoted text after one of these is a label, a pattern or a name. Any other may be a value.
const BEFORE_NAMES: [&str; 5] = [".", "=~", "!~", "reference ", "package "];

pub(super) fn export(program: &Path, source: &str, expression: &str, limit: Duration) -> Result<Vec<u8>, RenderError> {
    let program = locate(program).ok_or_else(|| {
        RenderError::Template(
            "its definition needs the cue program; use the image variant with cue, or set --cue-path".into(),
        )
    })?;
    let (status, output, complaint) = run(&program, source, expression, limit)
        .map_err(|error| RenderError::Limit(format!("cannot run cue: {}", error.kind())))?;
    let Some(status) = status else {
        return Err(RenderError::Limit(format!("its template ran for more than {limit:?}")));
    };
    let complaint = yurt_redact::without_literals(&String::from_utf8_lossy(&complaint), &BEFORE_NAMES);
    if status.success() {
        return Ok(output);
    }
    // cue exits with 1 when it rejects its input. Anything else is Go's runtime giving up.
    if status.code() != Some(1) || output.len() as u64 >= MAX_OUTPUT {
        let (memory, output) = (MAX_MEMORY >> 20, MAX_OUTPUT >> 20);
        return Err(RenderError::Limit(format!(
            "its template needs more than {memory} MiB of memory or {output} MiB of output"
        )));
    }
    let sentences = complaint.lines().filter(|line| !line.starts_with(' ')).map(|line| line.trim_end_matches(':'));
    // Whole lines only: a value that is cut in two could not be redacted.
    let summary = sentences.filter(|line| line.len() <= MAX_COMPLAINT).take(3).collect::<Vec<_>>().join("; ");
    let blames_input = complaint.starts_with("parameter.");
    Err(if blames_input {
        RenderError::Input(summary)
    } else {
        RenderError::Template(format!("cue rejects it: {summary}"))
    })
}

/// The child has no `PATH` and another folder, so its program is found here.
fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return program.canonicalize().ok();
    }
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| folder.join(program).canonicalize().ok())
}

/// No status means that time ran out.
fn run(
    program: &Path,
    source: &str,
    expression: &str,
    limit: Duration,
) -> io::Result<(Option<ExitStatus>, Vec<u8>, Vec<u8>)> {
    let folder = tempfile::tempdir()?;
    let (output, complaint) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = Command::new(program)
        .args(["export", "--out", "json", "--expression", expression, "cue:", "-"])
        .current_dir(folder.path())
        .env_clear()
        .envs([("CUE_REGISTRY", "none"), ("GOMAXPROCS", "1"), ("GOTRACEBACK", "none")])
        .envs([("CUE_CACHE_DIR", folder.path()), ("CUE_CONFIG_DIR", folder.path())])
        .stdin(Stdio::piped())
        .stdout(output.try_clone()?)
        .stderr(complaint.try_clone()?)
        .spawn()?;
    let status = supervise(&mut child, source, limit);
    child.kill().and_then(|()| child.wait())?;
    Ok((status?, contents(output)?, contents(complaint)?))
}

fn supervise(child: &mut Child, source: &str, limit: Duration) -> io::Result<Option<ExitStatus>> {
    // cue waits for its input, so the caps are in place before it sees the template.
    cap(child, limit)?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(source.as_bytes())?;
    }
    let began = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || began.elapsed() > limit {
            return Ok(status);
        }
        thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(target_os = "linux")]
fn cap(child: &Child, limit: Duration) -> io::Result<()> {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    // The cap on CPU ends a child that outlives us.
    let seconds = limit.as_secs().saturating_add(5);
    for (resource, most) in
        [(Resource::Data, MAX_MEMORY), (Resource::Fsize, MAX_OUTPUT), (Resource::Cpu, seconds), (Resource::Core, 0)]
    {
        prlimit(Some(Pid::from_child(child)), resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn cap(_: &Child, _: Duration) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

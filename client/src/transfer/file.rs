//! `import FILE`: JSON Lines, plain or protected.

use super::backup;
use super::batches::{self, Batches, Fit};
use crate::connection::as_admin;
use crate::options::Options;
use crate::{agent_json, terminal, workspace::Workspace};
use anyhow::{Context, Result, anyhow, bail, ensure};
use memward_protocol::project::{Project, Projects};
use memward_protocol::transfer::{Import, Portable};
use memward_protocol::{limits, text, text::counted};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

const AGE_HEADER: &[u8] = b"age-encryption.org/";
const LINE_BYTES: usize = 2 * limits::REQUEST_BYTES;
/// scrypt then takes 1 GiB. A file could otherwise ask for any amount.
const MOST_WORK: u8 = 20;
const MOST_FIELDS_NAMED: usize = 20;
const FIELD_NAME_BYTES: usize = 40;

pub fn run(options: &Options, path: &Path, own: bool, dry_run: bool) -> Result<()> {
    let piped = path == "-";
    ensure!(piped || !path.is_dir(), "{} is a folder: name a file", path.display());
    let input: Box<dyn Read> = if piped {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(|| format!("cannot open {}", path.display()))?)
    };
    let size = path.metadata().ok().filter(|file| !piped && file.is_file()).map(|file| file.len());
    let progress = terminal::progress("Importing", size);
    let mut input = BufReader::new(progress.wrap_read(input));
    let protected = input.fill_buf()?.starts_with(AGE_HEADER);
    ensure!(!(protected && piped), "a protected file needs standard input for its passphrase: give the file's name");
    ensure!(
        !own || protected || terminal::has_person() || io::stderr().is_terminal(),
        "only a person may vouch for a plain file, and there is no terminal here: run it in your own, or leave out --own"
    );
    let mut input: Box<dyn BufRead> = if protected {
        Box::new(BufReader::new(
            progress
                .suspend(|| terminal::ask_secret("Passphrase:"))
                .and_then(|passphrase| unlock(input, passphrase))?,
        ))
    } else {
        Box::new(input)
    };

    let within = options.within(&Workspace::here()?);
    let mut batches = Batches::new(as_admin()?, Import { within, own, dry_run, records: vec![] });
    // Each project that the file names, with its name here.
    let (mut bytes, mut names, mut lowered) = (Vec::new(), HashMap::<String, String>::new(), 0_usize);
    let (Projects { projects: present }, mut ignored) = (as_admin()?.get("/v1/projects", &())?, BTreeSet::new());
    for number in 1.. {
        bytes.clear();
        let read = input.by_ref().take(LINE_BYTES as u64).read_until(b'\n', &mut bytes);
        match read.context("the file is damaged or cut short from here on").and_then(|_| parse(&bytes)) {
            Ok(_) if bytes.is_empty() => break,
            Ok(Line::Record(mut fit, unknown)) => {
                ignored.extend(unknown.into_iter().take(MOST_FIELDS_NAMED - ignored.len()));
                let Portable { project, standing, .. } = &mut fit.0;
                lowered += usize::from(!own && (standing.pinned || standing.approved));
                let named = options.project.clone().or(project.take());
                *project = named.map(|name| names.entry(name.clone()).or_insert(name).clone());
                batches.add(*fit)?;
            }
            Ok(Line::Backup(backup::Line::Project(theirs))) if own && options.project.is_none() => {
                names.extend(place(&mut batches, &theirs, &present)?.map(|ours| (theirs.name, ours.name)));
            }
            Ok(Line::Backup(backup::Line::Fingerprints(fingerprints))) if own => batches.restore(&fingerprints)?,
            Ok(Line::Blank | Line::Backup(_)) => {}
            Err(cause) => match batches.finish()?.added {
                added @ 1.. if !dry_run => bail!(
                    "line {number}: {cause:#}. {} added before it; importing the file again adds only the rest",
                    counted(added, "record")
                ),
                _ => bail!("line {number}: {cause:#}"),
            },
        }
    }
    let done = batches.finish()?;
    progress.finish_and_clear();
    if lowered > 0 {
        terminal::remark(format_args!(
            "The pins and approvals of {} are left out. If the file is your own, import it with --own.",
            counted(lowered, "record")
        ));
    }
    if !ignored.is_empty() {
        terminal::remark(format_args!(
            "These fields are unknown, and are ignored: {}. A record's text goes in `narrative` or `facts`.",
            Vec::from_iter(ignored).join(", ")
        ));
    }
    let Projects { mut projects } = as_admin()?.get("/v1/projects", &())?;
    // A dry run places nothing, so a namesake here may not be where a backup's records would go.
    projects.retain(|project| !(own && dry_run) && names.values().any(|name| *name == project.name));
    let lines = [batches::tell(&done, dry_run)].into_iter().chain(projects.iter().map(batches::whereabouts));
    options.report(&done, Vec::from_iter(lines).join("\n"))
}

/// Where a backup's project goes, unless that is left to its name. Two repositories can share a name, so a project that
/// had a folder never joins one that has only other folders.
fn place(batches: &mut Batches, theirs: &Project, present: &[Project]) -> Result<Option<Project>> {
    let Project { name, folders, records } = theirs;
    let is_linked = |folder: &&String| present.iter().any(|project| project.folders.contains(folder));
    let folder = folders.iter().find(|folder| Path::new(folder).is_dir()).or_else(|| folders.iter().find(is_linked));
    let by_name = folders.is_empty() && present.iter().any(|project| project.name == *name);
    let source = format!("backup {}", folders.iter().min().map_or("", String::as_str));
    (folder.is_some() || (*records > 0 && !by_name)).then(|| batches.place(name, folder, Some(&source))).transpose()
}

enum Line {
    Blank,
    /// With its unknown fields.
    Record(Box<Fit>, Vec<String>),
    Backup(backup::Line),
}

fn unlock(input: impl BufRead, passphrase: String) -> Result<impl Read> {
    let mut identity = age::scrypt::Identity::new(passphrase.into());
    identity.set_max_work_factor(MOST_WORK);
    let opened = age::Decryptor::new_buffered(input).and_then(|file| file.decrypt([&identity as _].into_iter()));
    opened.map_err(|cause| match cause {
        age::DecryptError::DecryptionFailed => anyhow!("the passphrase is wrong: try again"),
        other => anyhow!("the protected file cannot be opened ({other}): try `age --decrypt` on it"),
    })
}

fn parse(line: &[u8]) -> Result<Line> {
    ensure!(!line.starts_with(b"SQLite format 3"), "this is a database: use `memward import claude-mem FILE`");
    ensure!(line.len() < LINE_BYTES, "a record may have {} bytes: split it", limits::RECORD_BYTES);
    let line = std::str::from_utf8(line).ok().filter(|line| !line.contains('\0'));
    let line = line.context("it is not UTF-8: save the file in that encoding")?.trim_start_matches('\u{feff}').trim();
    if line.is_empty() {
        return Ok(Line::Blank);
    }
    if line.starts_with(backup::MARK) {
        return serde_json::from_str(line).map(Line::Backup).context("this backup is of a newer memward: install that");
    }
    ensure!(!line.contains('\r'), "its lines end in a carriage return alone: save the file with LF or CRLF");
    ensure!(
        line.starts_with('{') && line.len() > 1,
        "each line must be one whole JSON object, as `memward export` and `jq -c` write them \
         (for claude-mem's export, use `memward import claude-mem FILE`)"
    );
    let given = agent_json::parse(line.as_bytes()).unwrap_or_default();
    // Only the text gives a fault its column, and only `given` has half an emoji mended.
    let record = serde_json::from_str(line)
        .or_else(
            |cause| if cause.is_syntax() && given.is_object() { Portable::deserialize(&given) } else { Err(cause) },
        )
        .map_err(|cause| anyhow!(cause.to_string().replace(" at line 1 ", " at ")))?;
    let unknown = unknown_fields(&given, &record);
    Ok(Line::Record(Box::new(Fit::new(record)?), unknown))
}

/// Those that hold something and would not be exported again, quoted for a message.
fn unknown_fields(given: &Value, record: &Portable) -> Vec<String> {
    let (kept, empty) = (json!(record), [Value::Null, json!(false), json!([]), json!({})]);
    let fields = given.as_object().into_iter().flatten();
    let lost = fields.filter(|(name, value)| kept.get(name).is_none() && !empty.contains(value));
    lost.map(|(name, _)| format!("`{}`", text::shorten(&text::one_line(name), FIELD_NAME_BYTES))).collect()
}

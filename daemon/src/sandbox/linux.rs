//! Landlock for files and ports, seccomp for programs and sockets.

use super::Needs;
use landlock::{
    ABI, Access, AccessFs, AccessNet, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;

const LANDLOCK: ABI = ABI::V6;

/// A list of what is allowed would break with each new libc. These are the calls that lead out of the process.
const DENIED: &[libc::c_long] = &[
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_open_by_handle_at,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_kexec_load,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_listen,
];

/// Landlock does not govern a file's mode, owner, times or attributes. The daemon changes none, even in its own home.
const CHANGE_METADATA: &[libc::c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    // These are fchmodat2, setxattrat, removexattrat and file_setattr, which have one number on every architecture.
    452,
    463,
    466,
    469,
];
/// Later architectures never had these.
#[cfg(target_arch = "x86_64")]
const OLDER_CHANGE_METADATA: &[libc::c_long] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CHANGE_METADATA: &[libc::c_long] = &[];
/// FS_IOC_SETFLAGS in both its widths and FS_IOC_FSSETXATTR, with which `chattr` works on a file that is open for reading.
const SET_ATTRIBUTES: [u64; 3] = [0x4008_6602, 0x4004_6602, 0x401c_5820];
/// The bits of a socket's type that are not flags.
const SOCKET_TYPE_MASK: u64 = 0xf;

/// On a kernel that lacks either, the daemon runs without it, and `doctor` says so.
pub fn confine(needs: &Needs) {
    let _ = restrict_files_and_ports(needs);
    let _ = filter_calls(needs);
}

fn restrict_files_and_ports(needs: &Needs) -> Result<(), RulesetError> {
    let read = AccessFs::ReadFile | AccessFs::ReadDir;
    let write = read | AccessFs::WriteFile | AccessFs::MakeReg | AccessFs::RemoveFile | AccessFs::Truncate;
    Ruleset::default()
        .handle_access(AccessFs::from_all(LANDLOCK))?
        .handle_access(AccessNet::from_all(LANDLOCK))?
        .scope(Scope::from_all(LANDLOCK))?
        .create()?
        .add_rules(path_beneath_rules(&needs.readable, read))?
        .add_rules(path_beneath_rules(&needs.writable, write))?
        .add_rules(needs.ports.iter().map(|port| Ok::<_, RulesetError>(NetPort::new(*port, AccessNet::ConnectTcp))))?
        .restrict_self()
        .map(drop)
}

/// Matches a `socket` call for any family but the internet's and netlink, which the resolver asks for addresses.
/// A Unix socket is never allowed, since one to the session bus can run programs.
fn other_socket_families() -> anyhow::Result<SeccompRule> {
    let mut conditions = Vec::new();
    for family in [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK] {
        conditions.push(SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64)?);
    }
    Ok(SeccompRule::new(conditions)?)
}

/// Rules that match a call whose second argument is one of `values`.
fn second_argument_among(values: &[u64], comparison: &SeccompCmpOp) -> anyhow::Result<Vec<SeccompRule>> {
    let mut rules = Vec::new();
    for value in values {
        rules.push(SeccompRule::new(vec![SeccompCondition::new(
            1,
            SeccompCmpArgLen::Dword,
            comparison.clone(),
            *value,
        )?])?);
    }
    Ok(rules)
}

fn filter_calls(needs: &Needs) -> anyhow::Result<()> {
    // A call with no rules is denied whatever its arguments.
    let denied = [DENIED, CHANGE_METADATA, OLDER_CHANGE_METADATA].concat();
    let mut rules = BTreeMap::from_iter(denied.into_iter().map(|call| (call, vec![])));
    rules.insert(libc::SYS_ioctl, second_argument_among(&SET_ATTRIBUTES, &SeccompCmpOp::Eq)?);
    // One end of a datagram pair can send to any socket with a path. A raw Unix socket is a datagram socket too.
    let datagrams = [libc::SOCK_DGRAM as u64, libc::SOCK_RAW as u64];
    rules.insert(libc::SYS_socketpair, second_argument_among(&datagrams, &SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK))?);
    let socket_rules = if needs.ports.is_empty() { vec![] } else { vec![other_socket_families()?] };
    rules.insert(libc::SYS_socket, socket_rules);
    // The x32 ABI has the same calls under other numbers: 514 is its ioctl, and 520 and 545 start a program.
    #[cfg(target_arch = "x86_64")]
    rules.extend(Vec::from_iter(rules.keys().chain(&[514, 520, 545]).map(|call| (call | 0x4000_0000, vec![]))));
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::{TcpListener, TcpStream, ToSocketAddrs};
    use std::{fs, os::unix::net, process::Command};

    /// Both mechanisms confine one thread, so the test can be the daemon. Returns whether each attempt got through.
    fn attempts(with_provider: bool) -> Option<[bool; 7]> {
        let own = tempfile::tempdir().unwrap();
        let other = tempfile::tempdir().unwrap();
        let home = memward_config::Home::at(own.path().into());
        home.prepare().unwrap();
        fs::write(other.path().join("file"), "x").unwrap();
        let _bus = net::UnixListener::bind(other.path().join("bus")).unwrap();
        let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [provider, bystander] = servers.each_ref().map(|server| server.local_addr().unwrap());
        let mut model = memward_config::Layers::default().settings().compression;
        if with_provider {
            model.provider = memward_protocol::compression::Provider::Ollama;
            model.base_url = Some(format!("http://{provider}"));
        }
        let confined = std::thread::spawn(move || {
            super::super::confine(&Needs::of(&home, &home.config(), &model));
            // On a kernel whose Landlock does not know of ports yet, there is nothing to show.
            let status = Ruleset::default()
                .set_compatibility(landlock::CompatLevel::HardRequirement)
                .handle_access(AccessNet::ConnectTcp);
            status.ok().map(|_| {
                [
                    fs::write(home.data().join("file"), "x").is_ok(),
                    fs::read(other.path().join("file")).is_ok(),
                    fs::write(home.config(), "").is_ok(),
                    Command::new("/bin/true").status().is_ok(),
                    TcpStream::connect(bystander).is_ok() || net::UnixStream::connect(other.path().join("bus")).is_ok(),
                    TcpStream::connect(provider).is_ok(),
                    with_provider && ("localhost", 80).to_socket_addrs().is_ok(),
                ]
            })
        });
        use landlock::Compatible;
        confined.join().unwrap()
    }

    /// Returns whether each attempt got through: on a file's mode, owner and time, and at a datagram socket.
    fn side_attempts(is_confined: bool) -> [bool; 4] {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        let own = tempfile::tempdir().unwrap();
        let other = tempfile::tempdir().unwrap();
        let home = memward_config::Home::at(own.path().into());
        home.prepare().unwrap();
        let path = other.path().join("file");
        let file = fs::File::create(&path).unwrap();
        let journal = other.path().join("journal");
        let _journal = net::UnixDatagram::bind(&journal).unwrap();
        let attempts = std::thread::spawn(move || {
            if is_confined {
                confine(&Needs::of(&home, &home.config(), &memward_config::Layers::default().settings().compression));
            }
            [
                fs::set_permissions(&path, PermissionsExt::from_mode(0o666)).is_ok(),
                std::os::unix::fs::chown(&path, Some(file.metadata().unwrap().uid()), None).is_ok(),
                file.set_modified(std::time::UNIX_EPOCH).is_ok(),
                net::UnixDatagram::pair().and_then(|(end, _other_end)| end.send_to(b"x", &journal)).is_ok(),
            ]
        });
        attempts.join().unwrap()
    }

    #[test]
    fn the_sandbox_denies_changing_a_files_metadata_and_sending_through_a_datagram_pair() {
        assert_eq!(side_attempts(false), [true; 4]);
        assert_eq!(side_attempts(true), [false; 4]);
    }

    #[test]
    fn the_sandbox_denies_other_files_programs_and_connections() {
        attempts(false).inspect(|got| assert_eq!(got, &[true, false, false, false, false, false, false]));
    }

    #[test]
    fn a_provider_opens_its_own_port_and_name_resolution_and_no_more() {
        attempts(true).inspect(|got| assert_eq!(got, &[true, false, false, false, false, true, true]));
    }
}

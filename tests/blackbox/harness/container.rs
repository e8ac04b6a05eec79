//! A container without an engine. It follows a `docker run` line in mount, network and pid namespaces of its own, on a
//! root that holds the system's programs and nothing of the host's homes. It takes root.

use std::fs;
use std::path::PathBuf;

use super::{Run, Sandbox};

/// Its arguments are a new root, a folder for the container's home, and then those of `docker run`.
const ENGINE: &str = r#"
set -eu
root=$1 home=$2
shift 2
mount -t tmpfs -o mode=755 tmpfs "$root"
mkdir -p "$root/proc" "$root/home/guest" "$root/old"
mkdir -m 1777 "$root/tmp"
for folder in bin dev etc lib lib64 sbin usr; do
    [ -e "/$folder" ] && mkdir "$root/$folder" && mount --rbind "/$folder" "$root/$folder"
done
mount -t tmpfs tmpfs "$root/usr/local/bin"
mount -t proc proc "$root/proc"
mount --bind "$home" "$root/home/guest"
export HOME=/home/guest TMPDIR=/tmp PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
while [ "$1" != IMAGE ]; do
    case $1 in
    -it) ;;
    --user) user=$2 && shift ;;
    --workdir) workdir=$2 && shift ;;
    --env) export "$2" && shift ;;
    --mount)
        source=${2#type=bind,source=} target=${2#*,target=} mode=rw
        source=${source%%,*} target=$root${target%,readonly}
        case $2 in *,readonly) mode=ro ;; esac
        if [ -d "$source" ]; then mkdir -p "$target"; elif [ ! -e "$target" ]; then touch "$target"; fi
        mount --bind -o "$mode" "$source" "$target"
        shift
        ;;
    *) echo "unknown option $1" >&2 && exit 125 ;;
    esac
    shift
done
shift
chown "$user" "$root/home/guest"
cd "$root"
pivot_root . old
umount --lazy /old
cd "$workdir"
exec setpriv --reuid "${user%:*}" --regid "${user#*:}" --clear-groups "$@"
"#;

pub struct Container<'a> {
    sandbox: &'a Sandbox,
    /// What follows `docker run`, as the shell is to read it.
    pub options: String,
    /// The container's home, as the host sees it. It lasts from one command to the next.
    pub home: PathBuf,
}

impl Sandbox {
    /// Takes the `docker run` line from what `memward container` printed.
    pub fn container(&self, printed: &str) -> Container<'_> {
        let (_, rest) = printed.split_once("  docker run ").expect("a line for docker is printed");
        let (options, _) = rest.split_once("IMAGE").unwrap();
        let home = self.root.join("guest");
        fs::create_dir_all(&home).unwrap();
        fs::create_dir_all(self.root.join("image")).unwrap();
        Container { sandbox: self, options: options.into(), home }
    }
}

impl Container<'_> {
    pub fn run(&self, command: &[&str]) -> Run {
        let start = format!(
            r#"engine=$1 root=$2 home=$3; shift 3
            exec unshare --mount --net --pid --fork --kill-child sh -c "$engine" sh "$root" "$home" {} IMAGE "$@""#,
            self.options
        );
        let shell = self.sandbox.run("sh").args(["-c", &start, "sh", ENGINE]);
        shell.arg(self.sandbox.root.join("image")).arg(&self.home).args(command)
    }

    pub fn memward(&self, args: &[&str]) -> Run {
        self.run(&["memward"]).args(args)
    }
}

package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// home is the folder that PostgreSQL's programs work in, and the way to run them there.
//
// They refuse to run as root, so root runs them as another user. That user may not be able to reach
// the folder (under /root, say), so it gets the open folder as a file descriptor and goes through /proc.
type home struct {
	dir      *os.File
	programs string
	// user is nil unless we are root.
	user *syscall.Credential
}

func openHome(path string) (*home, error) {
	programs, err := FindPrograms()
	if err != nil {
		return nil, err
	}
	h := &home{programs: programs}
	if h.user, err = RunAs(); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(path, 0o700), h.own(path)); err != nil {
		return nil, err
	}
	h.dir, err = os.Open(path)
	return h, err
}

// own hands a file to the user that the programs run as.
func (h *home) own(path string) error {
	if h.user == nil {
		return nil
	}
	return os.Chown(path, int(h.user.Uid), int(h.user.Gid))
}

// path names a file in the folder, as the programs must spell it.
func (h *home) path(name string) string {
	if h.user == nil {
		return filepath.Join(h.dir.Name(), name)
	}
	return "/proc/self/fd/3/" + name
}

func (h *home) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(h.programs, program), args...) //nolint:noctx // The supervisor ends it.
	command.Dir = "/"
	if h.user != nil {
		command.ExtraFiles = []*os.File{h.dir}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: h.user}
	}
	return command
}

// RunAs returns the user that PostgreSQL's programs must run as, which is nil unless we are root.
func RunAs() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("PostgreSQL does not run as root, and there is no user postgres or nobody: %w", err)
		}
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// FindPrograms looks on the PATH, then for the newest version where Debian keeps it.
func FindPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb) // Not all of its neighbours may have links.
		return filepath.Dir(initdb), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return "", errors.New("PostgreSQL's server is not installed: install it (`apt-get install postgresql`), or put initdb on the PATH")
	}
	newest := slices.MaxFunc(found, func(a, b string) int { return cmp.Compare(version(a), version(b)) })
	return filepath.Dir(newest), nil
}

func version(initdb string) float64 {
	number, _ := strconv.ParseFloat(filepath.Base(filepath.Dir(filepath.Dir(initdb))), 64)
	return number
}

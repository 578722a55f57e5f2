package sandbox

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/sandbox/process"
)

const stateFile = "state.json"

// ownFiles are all that --fresh removes, so that a mistyped --data cannot cost anyone their files.
var ownFiles = []string{"postgres", "banks", "postgres.log", "temporal.log", "serve.log", stateFile}

// state is what the sandbox remembers between runs.
type state struct {
	DatabasePassword string `json:"database_password"`
	// Secret is the source of every other secret.
	Secret string `json:"secret"`
	// Seed is nil until the demo data is loaded whole.
	Seed *manifest.Seed `json:"seed"`
}

// derive returns 32 bytes in base64, the same for the same purpose.
func (s state) derive(purpose string) string {
	digest := sha256.Sum256([]byte(s.Secret + " " + purpose))
	return base64.StdEncoding.EncodeToString(digest[:])
}

// lockData keeps a second sandbox out of the folder.
func (s *sandbox) lockData() error {
	if err := os.MkdirAll(s.Data, 0o700); err != nil {
		return err
	}
	folder, err := os.Open(s.Data)
	if err != nil {
		return err
	}
	s.onExit(func() { _ = folder.Close() })
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another sandbox is running in %s: %w", s.Data, err)
	}
	return os.RemoveAll(s.path(manifest.FileName)) // A sandbox that was killed leaves it behind.
}

func (s *sandbox) loadState() error {
	content, err := os.ReadFile(s.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		for _, name := range ownFiles {
			if _, err := os.Lstat(s.path(name)); err == nil {
				return fmt.Errorf("%s is not a sandbox's folder, and has a %s of its own; choose another with --data", s.Data, name)
			}
		}
		return s.startAfresh()
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, &s.state); err != nil || s.state.Secret == "" {
		return fmt.Errorf("%s is not a sandbox's; choose another folder with --data", s.path(stateFile))
	}
	// Until seeding has finished, nobody has been told how to store anything here.
	if s.Fresh || s.state.Seed == nil {
		return s.startAfresh()
	}
	return nil
}

func (s *sandbox) startAfresh() error {
	s.state = state{DatabasePassword: rand.Text(), Secret: rand.Text()}
	if err := s.saveState(); err != nil {
		return err
	}
	for _, name := range ownFiles {
		if name == stateFile {
			continue
		}
		if err := os.RemoveAll(s.path(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sandbox) saveState() error {
	content, err := json.Marshal(s.state)
	if err != nil {
		return err
	}
	return process.WriteFile(s.path(stateFile), content)
}

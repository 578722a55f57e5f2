package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

// TestIntegrationGuide runs the guide's sh blocks in one shell. They must print its text blocks.
func TestIntegrationGuide(t *testing.T) {
	guide, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "integration.md"))
	check.NoError(t, err)
	blocks := map[string]string{}
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		blocks[block[1]] += block[2]
	}
	dir := t.TempDir()
	check.NoError(t, os.Symlink(box.Dir, filepath.Join(dir, ".sandbox")))
	shell := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", blocks["sh"])
	shell.Dir, shell.Stderr = dir, os.Stderr
	printed, err := shell.Output()
	check.NoError(t, err)
	check.Equal(t, "output", string(printed), blocks["text"])
	check.Equal(t, "has commands", strings.Count(blocks["text"], "\n") > 5, true)
	for _, code := range movement.FailureCodes() {
		check.Equal(t, "explains "+string(code), strings.Contains(string(guide), "`"+string(code)+"`"), true)
	}
}

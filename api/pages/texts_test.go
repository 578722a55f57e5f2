package pages

import (
	"io/fs"
	"regexp"
	"testing"

	"github.com/tallyline/tallyline/internal/movement"
)

func TestEveryTextExistsInBothLanguages(t *testing.T) {
	for key := range english {
		if korean[key] == "" {
			t.Errorf("%s has no Korean", key)
		}
	}
	for _, code := range movement.FailureCodes() {
		if korean[string(code)] == "" {
			t.Errorf("failure %s has no Korean", code)
		}
	}
	paths, _ := fs.Glob(files, "templates/*.html")
	for _, path := range paths {
		source, _ := fs.ReadFile(files, path)
		for _, use := range regexp.MustCompile(`\.T "(\w+)"`).FindAllSubmatch(source, -1) {
			if english[string(use[1])] == "" {
				t.Errorf("%s uses %s, which has no text", path, use[1])
			}
		}
	}
}

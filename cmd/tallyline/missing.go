package main

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"
)

// Validate names every missing setting at once, with its variable. kong calls it before any command's own
// Validate. An empty value counts as missing, because that is what an unset variable becomes in a template.
func (*cli) Validate(parsed *kong.Context) error {
	if command := cmp.Or(parsed.Selected(), parsed.Model.Node); !command.Leaf() {
		return fmt.Errorf("a command is missing; `%s --help` lists them", command.FullPath())
	}
	var missing []string
	for _, flag := range parsed.Flags() {
		if !flag.Required || given(flag) {
			continue
		}
		missing = append(missing, "  "+strings.Join(append([]string{"--" + flag.Name}, flag.Envs...), " or ")+": "+flag.Help)
	}
	if missing == nil {
		return nil
	}
	return errors.New("missing settings:\n" + strings.Join(missing, "\n"))
}

func given(flag *kong.Flag) bool {
	if kind := flag.Target.Kind(); kind == reflect.String || kind == reflect.Slice {
		return flag.Target.Len() > 0
	}
	return flag.Set
}

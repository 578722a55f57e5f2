//go:build !linux

package process

import "syscall"

// dieWithParent does nothing: only Linux can signal a child when its parent is killed.
func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}

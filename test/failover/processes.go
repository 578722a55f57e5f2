package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// firstNumber reads a pid file. It returns zero if there is none.
func firstNumber(file string) int {
	content, _ := os.ReadFile(file)
	line, _, _ := strings.Cut(string(content), "\n")
	number, _ := strconv.Atoi(line)
	return max(number, 0)
}

func childrenOf(parent int) (children []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		if status, _ := os.ReadFile(file); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(parent)+"\n") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			children = append(children, pid)
		}
	}
	return children
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // It has ended already.
	}
}

func awaitExit(gone func() bool) {
	for giveUpAt := time.Now().Add(10 * time.Second); !gone() && time.Now().Before(giveUpAt); {
		time.Sleep(50 * time.Millisecond)
	}
}

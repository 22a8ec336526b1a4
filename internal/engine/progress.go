package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/cluster"
	"github.com/tazuna/terraform-provider-tazuna/internal/engine/report"
)

// progressOf returns where the progress of one stack's run goes: to Options.Progress, and to Options.ProgressFile.
func (e *Engine) progressOf(stack string, out *Report) func(context.Context, string) {
	return func(ctx context.Context, message string) {
		// A wait's reason quotes an object's status, which can hold anything.
		line := "stack " + stack + ": " + strings.ReplaceAll(out.Scrub(message), "\n", " ")
		e.options.Progress(ctx, line)
		if e.options.ProgressFile == "" {
			return
		}
		if err := appendLine(cluster.ExpandHome(e.options.ProgressFile), time.Now().UTC().Format(time.RFC3339)+" "+line); err != nil {
			out.Warn(report.Output, "progress_file: %v", err)
		}
	}
}

// appendLine writes a line with one call, so that the lines of stacks and providers that share a file stay whole.
func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// Without O_NONBLOCK, a named pipe that nobody reads would stop the apply.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

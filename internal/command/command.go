// Package command is what the provider's binary does when a person runs it:
// check and schemas.
package command

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

const program = "terraform-provider-tazuna"

const usage = `Usage:
  ` + program + ` check [flags] [PATH...]
  ` + program + ` schemas list
  ` + program + ` schemas show KIND
  ` + program + ` schemas export DIR [--check]
  ` + program + ` --help | --version

This program is a provider, which Terraform and OpenTofu start by themselves.
Its commands need no cluster.

check reports every fault as file:line: message. PATH is a tazuna.yaml or its
directory (default .), a GenesisSecret or a hint file.
  -e, --environment NAME    check this environment only (default: each declared one)
  --json                    print one JSON object
  --strict=false            make unknown keys warnings
  --tazuna-version VERSION  compare minimumSupportedTazunaVersion with this (default ` + spec.DefaultVersion + `)
These stand for the stack's arguments, for its helmfiles:
  --env NAME=VALUE          an entry of env; may be repeated
  --sensitive-env NAME      an entry of sensitive_env_wo, whose value is not needed
  --helmfile-hooks skip     as helmfile_hooks
  --var NAME=VALUE          a var, as text or JSON; MANIFEST/NAME is for one manifest
  --context NAME            compare each kubeContext with this

schemas gives the JSON Schemas of the input files and of the provider's records.
export writes them and index.json to DIR, and removes its own obsolete files.
  --check                   write nothing; fail on a missing, stale or obsolete file

Exit status: 0 if all is well, 1 after a fault, 2 for a wrong command line.
`

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("faults were reported")

// usageError is a wrong command line.
type usageError string

func (e usageError) Error() string { return string(e) }

// console remembers the first failed write, so that a full disk is no success.
type console struct {
	stdout, stderr io.Writer
	err            error
}

func (c *console) printf(format string, args ...any) {
	if _, err := fmt.Fprintf(c.stdout, format, args...); c.err == nil {
		c.err = err
	}
}

func (c *console) notef(format string, args ...any) { _, _ = fmt.Fprintf(c.stderr, format, args...) }

// Run runs the command that args name, without the program's own name, and
// returns the exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer, version string) int {
	out := &console{stdout: stdout, stderr: stderr}
	err := dispatch(ctx, args, out, version)
	if errors.Is(err, flag.ErrHelp) {
		out.printf("%s", usage)
		err = nil
	}
	if err == nil {
		err = out.err
	}
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case misused:
		out.notef("%s: %v\nRun %s --help for usage.\n", program, err, program)
		return 2
	case !errors.Is(err, errReported):
		out.notef("%s: %v\n", program, err)
	}
	return 1
}

func dispatch(ctx context.Context, args []string, out *console, version string) error {
	if len(args) == 0 {
		return usageError("name a command: check or schemas")
	}
	switch args[0] {
	case "check":
		return check(ctx, args[1:], out)
	case "schemas":
		return schemas(args[1:], out)
	case "help", "-h", "-help", "--help":
		return flag.ErrHelp
	case "version", "-v", "-version", "--version":
		out.printf("%s %s\n", program, version)
		return nil
	}
	return unknown("command", args[0], "check", "schemas")
}

func unknown(what, name string, choices ...string) error {
	if near := spec.Nearest(name, choices); near != "" {
		return usageError(fmt.Sprintf("unknown %s %q; did you mean %q?", what, name, near))
	}
	return usageError(fmt.Sprintf("unknown %s %q; the choices are %s", what, name, strings.Join(choices, ", ")))
}

// parse takes flags before, between and after the operands, up to a "--".
func parse(flags *flag.FlagSet, args []string) ([]string, error) {
	flags.SetOutput(io.Discard)
	var operands, literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return nil, err
		} else if err != nil {
			return nil, usageError(err.Error())
		}
		if flags.NArg() == 0 {
			return append(operands, literal...), nil
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

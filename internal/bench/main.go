// Command bench measures whole Terraform runs beside kubectl and other
// providers, on sandbox clusters.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

type settings struct {
	scenarios, peers []string
	latencies        []time.Duration
	// repeat is for the main cells, and repeatSlow for the slow ones beside them.
	repeat, repeatSlow int
	// objects is the main size, small the one that hashicorp/kubernetes
	// finishes, and large the one that shows how we scale.
	objects, small, large int
	crds, foreign         int
	direct                bool
	provider, out         string
	progress              io.Writer
}

func main() {
	s, err := parseFlags(os.Args[1:])
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, s, os.Stdout)
		stop()
	}
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func parseFlags(args []string) (settings, error) {
	const allScenarios, allPeers = "create,plan,change,platform,corpus,scale,crowded,secrets", "kubectl,helm,kubernetes,floor"
	s := settings{progress: os.Stderr}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	scenarios := flags.String("scenarios", allScenarios, "what to measure")
	peers := flags.String("peers", allPeers, "what to measure beside the provider; empty for nothing")
	latencies := flags.String("latencies", "0,30ms", "delays to add to each request")
	flags.IntVar(&s.repeat, "repeat", 3, "runs behind each median")
	flags.IntVar(&s.repeatSlow, "repeat-slow", 1, "the same for other providers, summary mode and added latency")
	flags.IntVar(&s.objects, "objects", 1000, "objects in the stack")
	flags.IntVar(&s.small, "small", 100, "objects in the small stack, which hashicorp/kubernetes can finish")
	flags.IntVar(&s.large, "large", 10000, "objects in the scale scenario")
	flags.IntVar(&s.crds, "crds", 300, "CRDs in the crowded cluster")
	flags.IntVar(&s.foreign, "foreign", 20000, "foreign objects in the crowded cluster")
	flags.BoolVar(&s.direct, "direct", false, "leave out the proxy: no requests are counted and no latency is added")
	flags.StringVar(&s.provider, "provider", "", "a built terraform-provider-tazuna; by default this checkout's")
	flags.StringVar(&s.out, "out", "", "replace the figures in the page OUT.md.tmpl, and draw OUT.svg")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	var scenarioErr, peerErr error
	s.scenarios, scenarioErr = choose(*scenarios, allScenarios)
	s.peers, peerErr = choose(*peers, allPeers)
	if err := errors.Join(scenarioErr, peerErr); err != nil {
		return s, err
	}
	if min(s.repeat, s.repeatSlow, s.objects, s.small, s.large) < 1 {
		return s, errors.New("-repeat, -repeat-slow, -objects, -small and -large must be at least 1")
	}
	if s.direct {
		*latencies = "0"
	}
	for text := range strings.SplitSeq(*latencies, ",") {
		latency, err := time.ParseDuration(text)
		if err != nil {
			return s, fmt.Errorf("-latencies: %w", err)
		}
		s.latencies = append(s.latencies, latency)
	}
	return s, nil
}

func choose(list, known string) ([]string, error) {
	names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	for _, name := range names {
		if !slices.Contains(strings.Split(known, ","), name) {
			return nil, fmt.Errorf("%q is not one of %s", name, known)
		}
	}
	return names, nil
}

// run reports what it has measured even if a later measurement fails.
func run(ctx context.Context, s settings, out io.Writer) error {
	b := &bench{settings: s, samples: map[cell][]sample{}}
	var errs []error
	for _, b.latency = range s.latencies {
		errs = append(errs, b.measure(ctx))
	}
	report := b.markdown()
	_, err := io.WriteString(out, report)
	if err = errors.Join(append(errs, err)...); err != nil || s.out == "" {
		return err
	}
	page, err := os.ReadFile(s.out + ".md.tmpl")
	if err != nil {
		return err
	}
	const heading = "## Figures\n\n"
	prose, _, _ := strings.Cut(string(page), heading)
	return testenv.Write("", map[string]string{s.out + ".md.tmpl": prose + heading + report, s.out + ".svg": b.chart()})
}

package helmfile

import (
	"slices"
	"strings"
	"time"

	"github.com/tazuna/terraform-provider-tazuna/internal/spec"
)

// helmArguments is what the command-line arguments in helmDefaults ask of Helm.
type helmArguments struct {
	noHooks, skipCRDs, includeCRDs, skipSchema, wait, rollback bool

	timeout     time.Duration
	kubeVersion string
	apiVersions []string
	kubeContext *node
}

// ignoredFlags are the flags of helm that change no object.
const ignoredFlags = `--cleanup-on-fail --create-namespace --debug --dependency-update --disable-openapi-validation --dry-run
	--force --force-conflicts --force-replace --hide-notes --hide-secret --install -i --recreate-pods --render-subchart-notes
	--reset-values --server-side --skip-refresh --skip-tests --take-ownership --validate --wait-for-jobs
	--burst-limit --description --history-max --labels -l --qps`

// argument is one word of a command line.
type argument struct {
	at   spec.Position
	text string
}

// readArguments reads args, syncArgs and templateArgs. diffArgs are for a plugin, and change nothing.
func (e *evaluation) readArguments(defaults *node) (read helmArguments) {
	var words []argument
	for _, key := range []string{"args", "syncArgs", "templateArgs"} {
		for _, entry := range defaults.get(key).list() {
			for word := range strings.FieldsSeq(entry.text()) {
				words = append(words, argument{at: entry.at, text: word})
			}
		}
	}
	switches := map[string]*bool{
		"--no-hooks": &read.noHooks, "--skip-crds": &read.skipCRDs, "--include-crds": &read.includeCRDs,
		"--skip-schema-validation": &read.skipSchema, "--wait": &read.wait,
		"--atomic": &read.rollback, "--rollback-on-failure": &read.rollback,
	}
	ignored := strings.Fields(ignoredFlags)
	for i, word := range words {
		flag, value, joined := strings.Cut(word.text, "=")
		if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1].text, "-") {
			value = words[i+1].text
		}
		value = strings.Trim(value, `"'`)
		switch {
		case !strings.HasPrefix(flag, "-"), slices.Contains(ignored, flag):
		case switches[flag] != nil:
			*switches[flag] = value != "false"
		case flag == "--timeout":
			read.timeout, _ = time.ParseDuration(value) // Helm 2 took bare seconds, which leave the default.
		case flag == "--api-versions", flag == "-a":
			read.apiVersions = append(read.apiVersions, strings.Split(value, ",")...)
		case flag == "--kube-version":
			read.kubeVersion = value
		case flag == "--kube-context":
			read.kubeContext = textNode(word.at, value)
		case strings.HasPrefix(flag, "--post-renderer"):
			e.refuseAsWritten(word.at, "the helm argument %s is not supported: %s", flag, replacePostRenderer)
		default:
			e.refuseAsWritten(word.at, "the helm argument %s is not supported: use the release's own keys", flag)
		}
	}
	return read
}

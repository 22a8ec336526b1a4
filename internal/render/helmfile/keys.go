package helmfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// shape is what a key's value must look like.
type shape string

const (
	anything  shape = "anything"
	aText     shape = "text"
	aFlag     shape = "true or false"
	aNumber   shape = "a whole number"
	aHandler  shape = "Error, Warn, Info or Debug"
	textList  shape = "a list of text"
	textMap   shape = "a map of text"
	valueList shape = "a list of file names and maps"
	aSection  shape = "a map"
	sections  shape = "a list of maps"
	// oneOrMore is a list of sections, which may be written as its only entry.
	oneOrMore shape = "a map or a list of maps"
	// shorthands is a list of sections, of which each may be text instead.
	shorthands    shape = "a list of text or maps"
	namedSections shape = "a map of maps"
)

// rule describes one key.
type rule struct {
	shape shape
	// keys are those of the sections that the value holds.
	keys section
	// instead, when set, marks a key that is not supported, and says what to do.
	instead string
}

// section holds the keys of one kind of map.
type section map[string]rule

func (s section) accept(shape shape, keys string) section {
	for key := range strings.FieldsSeq(keys) {
		s[key] = rule{shape: shape}
	}
	return s
}

func (s section) nest(shape shape, keys string, inner section) section {
	for key := range strings.FieldsSeq(keys) {
		s[key] = rule{shape: shape, keys: inner}
	}
	return s
}

func (s section) reject(keys, instead string) section {
	for key := range strings.FieldsSeq(keys) {
		s[key] = rule{shape: anything, instead: instead}
	}
	return s
}

const (
	useVars   = "pass the values in as vars"
	useVerify = `the provider checks cosign signatures of OCI charts: verify = [{ reference = "...", public_key = file("cosign.pub") }]`
)

// helmKeys are shared by a release and helmDefaults. Those that take anything
// only steer the helm program, and change no object.
func helmKeys() section {
	return section{}.
		accept(aFlag, "wait atomic rollbackOnFailure createNamespace devel plainHttp insecureSkipTLSVerify skipSchemaValidation skipCRDs").
		accept(aNumber, "timeout").
		accept(aText, "kubeContext").
		accept(anything, `cascade cleanupOnFail deleteTimeout deleteWait disableAutoDetectedKubeVersionForDiff
			disableOpenAPIValidation disableValidation disableValidationOnInstall force forceConflicts helmStuckGrace historyMax
			keyring kubedogBurst kubedogQPS postRendererArgs recreatePods serverSide skipDeps skipKinds skipRefresh suppressDiff
			suppressOutputLineRegex syncReleaseLabels takeOwnership trackFailOnError trackFailedLogs trackKinds trackLogs trackMode
			trackResources trackTimeout waitForJobs waitRetries tillerNamespace tillerless tls tlsCACert tlsCert tlsKey`).
		reject("postRenderer", replacePostRenderer).
		reject("verify", useVerify).
		reject("reuseValues", "there is no Helm release to take values from, so list them all").
		reject("enableDNS", "charts cannot look up hosts; "+useVars)
}

func hookKeys() section {
	return section{}.accept(aText, "name command").accept(textList, "events").accept(anything, "args kubectlApply showlogs")
}

func releaseKeys() section {
	set := section{}.accept(aText, "name value file").accept(textList, "values")
	inherit := section{}.accept(aText, "template").accept(textList, "except")
	return helmKeys().
		accept(aText, `name namespace chart directory version condition kubeVersion valuesPathPrefix
			installedTemplate conditionTemplate waitTemplate verifyTemplate`).
		accept(aFlag, "installed").
		accept(aHandler, "missingFileHandler").
		accept(textList, "needs apiVersions").
		accept(textMap, "labels").
		accept(valueList, "values valuesTemplate secrets").
		accept(anything, "adopt description missingFileHandlerConfig unitTests updateStrategy").
		nest(sections, "set setString setTemplate env", set).
		nest(oneOrMore, "inherit", inherit).
		nest(sections, "hooks", hookKeys()).
		accept(valueList, "jsonPatches strategicMergePatches transformers").
		accept(aText, "forceNamespace").
		accept(aFlag, "forceGoGetter").
		nest(sections, "dependencies", section{}.accept(aText, "chart version alias")).
		reject("chartPath", "name the chart's directory in chart")
}

func repositoryKeys() section {
	return section{}.
		accept(aText, "name url username password caFile certFile keyFile").
		accept(aFlag, "oci passCredentials skipTLSVerify plainHttp").
		accept(anything, "keyring").
		reject("managed registryConfig", "give a username and password, or use the provider's registries").
		reject("verify", useVerify)
}

// helmfileKeys describes a document of a helmfile.
func helmfileKeys() section {
	release := releaseKeys()
	defaults := helmKeys().accept(textList, "args syncArgs templateArgs").accept(anything, "diffArgs")
	environment := section{}.
		accept(valueList, "values").
		accept(textList, "secrets").
		accept(aText, "mergeStrategy kubeContext").
		accept(aHandler, "missingFileHandler").
		accept(anything, "missingFileHandlerConfig")
	child := section{}.
		accept(aText, "path").
		accept(textList, "selectors inherits").
		accept(aFlag, "selectorsInherited").
		accept(valueList, "values")
	return section{}.
		accept(aText, "namespace chart kubeContext kubeVersion lockFilePath").
		accept(aHandler, "missingFileHandler").
		accept(textList, "bases apiVersions defaultInherit").
		accept(textMap, "commonLabels").
		accept(valueList, "values").
		accept(anything, "helmBinary kustomizeBinary llm missingFileHandlerConfig").
		// helmfile reads these two and ignores them. Jenkins X writes them.
		accept(anything, "filepath renderedvalues").
		nest(aSection, "helmDefaults", defaults).
		nest(sections, "releases", release).
		nest(sections, "repositories", repositoryKeys()).
		nest(sections, "hooks", hookKeys()).
		nest(shorthands, "helmfiles", child).
		nest(namedSections, "templates", release).
		nest(namedSections, "environments", environment)
}

// checkKeys records the unknown keys and misshapen values of a section, and
// returns it without them and with each key in its own letter case.
func (e *evaluation) checkKeys(n *node, keys section, where string) *node {
	checked := &node{at: n.at, fields: map[string]*node{}}
	for _, written := range n.keys() {
		value := n.get(written)
		key, known := keys.find(written)
		switch {
		case known:
			checked.fields[key] = e.checkValue(value, key, keys[key])
		case strings.HasPrefix(written, "x-"), strings.HasPrefix(written, "."), written == "$schema":
			// Such keys hold YAML anchors, or a note for an editor.
		default:
			e.refuseIfStrict(value.at, "unknown key %q in %s%s", written, where,
				suggestion(written, slices.Sorted(maps.Keys(keys))))
		}
	}
	return checked
}

func (s section) find(written string) (key string, known bool) {
	if _, known := s[written]; known {
		return written, true
	}
	for key := range s {
		if strings.EqualFold(key, written) {
			return key, true
		}
	}
	return "", false
}

func (e *evaluation) checkValue(value *node, key string, r rule) *node {
	if value.isNull() {
		return value
	}
	if !r.shape.fits(value) {
		if !strings.Contains(value.text(), standIn) && !e.refuseMarkers(value.text()) {
			e.refuse(value.at, "%s must be %s", key, r.shape)
		}
		return nil
	}
	if r.keys == nil {
		return value
	}
	if r.shape == oneOrMore && value.isMap() {
		value = &node{at: value.at, items: []*node{value}}
	}
	if r.shape == aSection {
		return e.checkKeys(value, r.keys, key)
	}
	for i, item := range value.items {
		if item.isMap() {
			value.items[i] = e.checkKeys(item, r.keys, key)
		}
	}
	for _, name := range value.keys() {
		value.fields[name] = e.checkKeys(value.get(name), r.keys, key+"."+name)
	}
	return value
}

func (s shape) fits(n *node) bool {
	all := func(nodes []*node, fits func(*node) bool) bool {
		return !slices.ContainsFunc(nodes, func(n *node) bool { return !n.isNull() && !fits(n) })
	}
	switch s {
	case aText:
		return n.isScalar()
	case aFlag:
		_, ok := parseFlag(n.text())
		return ok
	case aNumber:
		_, err := strconv.ParseUint(n.text(), 10, 31)
		return err == nil
	case aHandler:
		return slices.Contains([]string{"error", "warn", "info", "debug"}, strings.ToLower(n.text()))
	case textList:
		return !n.isMap() && all(n.items, (*node).isScalar)
	case textMap:
		return n.isMap() && all(slices.Collect(maps.Values(n.fields)), (*node).isScalar)
	case valueList, shorthands:
		return n.isList() && all(n.items, isTextOrMap)
	case aSection:
		return n.isMap()
	case sections:
		return n.isList() && all(n.items, (*node).isMap)
	case oneOrMore:
		return n.isMap() || sections.fits(n)
	case namedSections:
		return n.isMap() && all(slices.Collect(maps.Values(n.fields)), (*node).isMap)
	default:
		return true
	}
}

func isTextOrMap(n *node) bool {
	_, isText := n.scalar.(string)
	return isText || n.isMap()
}

// refuseUnsupported is called for the sections that take effect, so that such
// a key does no harm in another environment or a release that is not installed.
func (e *evaluation) refuseUnsupported(n *node, keys section) {
	for _, key := range n.keys() {
		if value, instead := n.get(key), keys[key].instead; instead != "" && !value.isEmpty() {
			e.refuseAsWritten(value.at, "the key %q is not supported: %s", key, instead)
		}
	}
}

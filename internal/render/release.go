package render

import (
	"slices"
	"time"
)

// ReleaseID names a Helm release. Namespace is the release's own, or else the
// manifest's default.
type ReleaseID struct {
	Namespace, Name string
}

// ReleaseState is the history that a release is rendered with.
type ReleaseState struct {
	// Revision is .Release.Revision. Up to 1 it is an install, then an upgrade.
	Revision int
	// Generated is Release.Generated of the last applied render. With none, generated
	// values are taken from the live objects where they can be found there.
	Generated []byte
	// Unverified means that Generated comes from a time when the stack did not hold the
	// release, or from another stack. Where the cluster has another value, that one wins.
	Unverified bool
	// Replay repeats the last applied render: a lookup of one of the release's
	// own objects that found nothing then finds nothing now.
	Replay bool
	// Regenerate makes new generated values, and hides the release's own
	// objects that hold the old ones from lookup.
	Regenerate bool
	// ReplayOnlyAt, if set, is the one version of the chart that is worth replaying.
	ReplayOnlyAt string
}

// ForChart returns the next revision in place of a replay that is not worth rendering.
func (s ReleaseState) ForChart(version string) ReleaseState {
	if s.ReplayOnlyAt != "" && s.ReplayOnlyAt != version {
		return s.Next()
	}
	return s
}

// Next returns the state of an upgrade from this one.
func (s ReleaseState) Next() ReleaseState {
	s.Revision, s.Replay, s.ReplayOnlyAt = s.Revision+1, false, ""
	return s
}

// Release is a rendered Helm release.
type Release struct {
	ID    ReleaseID
	Chart ChartInfo
	// Revision is that of ReleaseState.ForChart, or 0 if the renderer takes the state as it is.
	Revision int
	// Generated holds the generated values. It is secret, versioned and opaque.
	Generated []byte
	// GeneratedLost means that ReleaseState.Generated held values that could not be matched to their calls.
	GeneratedLost bool
	// Wait, when not zero, is how long to wait for this release to be ready
	// before its post hooks and the next release.
	Wait time.Duration
	// NoHooks means that the helmfile turns this release's hooks off.
	NoHooks bool
	// RollbackOnFailure means that a failed upgrade is to be undone, as under helm --atomic.
	RollbackOnFailure bool
}

// ChartInfo says which chart a release was rendered from.
type ChartInfo struct {
	Name, Version, AppVersion string
	// Digest is "sha256:" and a hash of the files of the chart and its dependencies.
	// It does not depend on where they are, or on when they were written.
	Digest string
}

// Phase is a moment in a release's life at which hooks run.
type Phase string

// The phases that run. Test hooks are never rendered.
const (
	PreInstall   Phase = "pre-install"
	PostInstall  Phase = "post-install"
	PreUpgrade   Phase = "pre-upgrade"
	PostUpgrade  Phase = "post-upgrade"
	PreDelete    Phase = "pre-delete"
	PostDelete   Phase = "post-delete"
	PreRollback  Phase = "pre-rollback"
	PostRollback Phase = "post-rollback"
)

// Hook says when a hook object runs and when it is deleted. Within a group,
// hooks are listed in the order in which Helm would run them.
type Hook struct {
	Phases []Phase
	// The delete policies: before-hook-creation, hook-succeeded and hook-failed.
	DeleteBefore, DeleteOnSuccess, DeleteOnFailure bool
}

// IsRollback reports whether a phase belongs to a rollback.
func (p Phase) IsRollback() bool { return p == PreRollback || p == PostRollback }

// RollbackOnly reports whether a hook runs in no install, upgrade or delete. No plan shows such a hook, and it is
// no part of a release's digest. h may be nil.
func (h *Hook) RollbackOnly() bool {
	return h != nil && !slices.ContainsFunc(h.Phases, func(p Phase) bool { return !p.IsRollback() })
}

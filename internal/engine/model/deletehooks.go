package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
	"github.com/tazuna/terraform-provider-tazuna/internal/render"
	"github.com/tazuna/terraform-provider-tazuna/internal/state"
)

// DeleteHook is a hook that runs when its release is uninstalled.
type DeleteHook struct {
	Key     object.Key     `json:"key"`
	Release string         `json:"release"`
	Phases  []render.Phase `json:"phases"`
}

// DeleteHooksOf returns the hooks that an uninstall of recorded releases runs, unless hooks are turned off.
func DeleteHooksOf(releases ...*state.Release) (hooks []DeleteHook) {
	for _, release := range releases {
		for _, name := range slices.Sorted(maps.Keys(release.Hooks)) {
			shown, _ := object.Parse(release.Hooks[name])
			phases := slices.DeleteFunc([]render.Phase{render.PreDelete, render.PostDelete}, func(phase render.Phase) bool {
				return !strings.Contains(strings.ToLower(shown.Annotation(object.HookAnnotation)), string(phase))
			})
			if len(phases) > 0 && RunsDeleteHooks(release, false) {
				hooks = append(hooks, DeleteHook{Key: shown.Key(), Release: release.ID, Phases: phases})
			}
		}
	}
	return hooks
}

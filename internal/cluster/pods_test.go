package cluster

import (
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/object"
)

func TestPodTroubleNamesTheCauseAndQuotesNoOutput(t *testing.T) {
	for status, want := range map[string]string{
		`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: too big}]`:          "no node is found: Unschedulable: too big",
		`containerStatuses: [{name: a, state: {waiting: {reason: ImagePullBackOff}}}]`:                          `container "a" is waiting: ImagePullBackOff`,
		`initContainerStatuses: [{name: a, state: {terminated: {exitCode: 2, reason: Error, message: token}}}]`: `container "a" exited with code 2 (Error)`,
		`containerStatuses: [{name: a, ready: false, state: {running: {}}}]`:                                    `container "a" runs, but is not ready`,
		`containerStatuses: [{name: a, ready: true, state: {running: {}}}, {state: {terminated: {}}}]`:          "",
	} {
		pods, _, err := object.Decode([]byte("{apiVersion: v1, kind: Pod, metadata: {name: a}, status: {" + status + "}}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := podTrouble(pods[0]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

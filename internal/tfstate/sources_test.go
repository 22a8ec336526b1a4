package tfstate

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/fixture"
	"github.com/tazuna/terraform-provider-tazuna/internal/sandbox/testenv"
)

const sample = `{"version": 4,
"outputs": {
 "zones": {"value": ["a", "b"]}, "big": {"value": 9007199254740993}, "huge": {"value": 1e21}, "none": {"value": null},
 "tags": {"value": {"team/name": "<x>", "0": true}}, "password": {"value": "CANARY", "sensitive": true}},
"resources": [
 {"module": "module.edge[\"eu\"]", "mode": "data", "type": "dns_zone", "name": "main", "instances": [{"attributes": {"id": "z1"}}]},
 {"mode": "managed", "type": "queue", "name": "jobs", "instances": [
  {"index_key": 0, "deposed": "abc", "attributes": {"id": "old"}}, {"index_key": 0, "attributes": {"id": "q0"}}, {"index_key": "0", "attributes": {"id": "named"}}]},
 {"mode": "managed", "type": "db", "name": "main", "instances": [{
  "attributes": {"host": "h", "master_password": "CANARY", "secret_arn": "arn", "users": [{"pin": "CANARY", "role": "r"}, {"pin": "open"}], "auth": {"token": "CANARY"}},
  "sensitive_attributes": [[{"type": "get_attr", "value": "users"}, {"type": "index", "value": {"value": 0, "type": "number"}}, {"type": "get_attr", "value": "pin"}]]}]},
 {"mode": "managed", "type": "random_password", "name": "p", "instances": [{"attributes": {"result": "CANARY"}}]}]}`

func local(t *testing.T, text string) (*Sources, string) {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"state": text})
	return NewSources([]Source{{Name: "s", Path: filepath.Join(dir, "state")}}), filepath.Join(dir, "state")
}

func expect(t *testing.T, sources *Sources, address, want string, sensitive bool) {
	t.Helper()
	value, err := sources.Lookup(t.Context(), "s", address)
	if text, _ := value.Text(); err != nil || text != want || value.Sensitive != sensitive {
		t.Errorf("%s: %q, sensitive %t, %v", address, text, value.Sensitive, err)
	}
}

func TestAddressesFindTheirValues(t *testing.T) {
	sources, _ := local(t, sample)
	for address, want := range map[string]string{
		"output.zones": `["a","b"]`, "output.zones[1]": "b", "output.zones.0": "a", "output.big": "9007199254740993", "output.huge": "1000000000000000000000",
		"output.tags": `{"0":true,"team/name":"\u003cx\u003e"}`, `output.tags["team/name"]`: "<x>", "output.tags.0": "true",
		`module.edge["eu"].data.dns_zone.main.id`: "z1", "queue.jobs[0].id": "q0", `queue.jobs["0"].id`: "named",
		"db.main.host": "h", "db.main.secret_arn": "arn", "db.main.users[0].role": "r", "db.main.users[1].pin": "open",
	} {
		expect(t, sources, address, want, false)
	}
	null, err := sources.Lookup(t.Context(), "s", "output.none")
	asJSON, _ := null.JSON()
	if _, textErr := null.Text(); err != nil || textErr == nil || asJSON != "null" {
		t.Errorf("null: %v, %v, %s", err, textErr, asJSON)
	}
}

func TestSecretsAreSensitiveByMarkOrByName(t *testing.T) {
	sources, _ := local(t, sample)
	for _, address := range []string{"output.password", "db.main.users[0].pin", "db.main.users.00.pin", "db.main.master_password", "random_password.p.result"} {
		expect(t, sources, address, "CANARY", true)
	}
	expect(t, sources, "db.main.users[0]", `{"pin":"CANARY","role":"r"}`, true)
	expect(t, sources, "db.main.auth", `{"token":"CANARY"}`, true)
}

func TestErrorsListNamesAndNeverValues(t *testing.T) {
	sources, _ := local(t, sample)
	for address, reason := range map[string]string{
		"output.pasword": "password", "output.password.x": "neither a map nor a list", "output.none.x": "null", "output.zones[2]": "list of 2",
		`output.zones["0"]`: "list of 2", "output.tags[0]": "team/name", "queue.jobs.id": "queue.jobs[0]", "db.main[0].host": "has db.main",
		"dns_zone.main.id": `module.edge["eu"].data.dns_zone.main`, "db.main.hots": "host",
		"": "name is missing", "output": "output's name", "db.main": "attribute's name", "output.a[*]": "index", "output.a[-1]": "index",
		"output.a b": "character 9", `output.a["x`: "quoted key", "output.a[1": `no "]"`, "module.m.db": "type and name",
	} {
		if _, err := sources.Lookup(t.Context(), "s", address); err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: %v", address, err)
		}
	}
	for text, reason := range map[string]string{
		`{"version": 3}`: "version 3", "CANARY": "not a Terraform state", "": "not a Terraform state", `{"encryption_version": "v0"}`: "encrypted",
	} {
		sources, _ := local(t, text)
		if _, err := sources.Lookup(t.Context(), "s", "output.a"); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v", text, err)
		}
	}
	if _, err := (*Sources)(nil).Lookup(t.Context(), "s", "output.a"); err == nil || !strings.Contains(err.Error(), "spec.tfstates") {
		t.Errorf("no sources: %v", err)
	}
}

func TestAStateIsReadOnceButCancellingIsNotRemembered(t *testing.T) {
	sources, path := local(t, sample)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sources.Lookup(ctx, "s", "db.main.host"); err == nil {
		t.Error("a cancelled lookup succeeded")
	}
	expect(t, sources, "db.main.host", "h", false)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect(t, sources, "output.zones[0]", "a", false)
}

func TestStatesThatRealToolsWroteAreRead(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, map[string]string{"main.tf": `
resource "terraform_data" "d" {
  for_each = toset(["a.b"])
  input    = { open = "shown", pin = sensitive("CANARY") }
}
output "pin" {
  value     = ["CANARY"]
  sensitive = true
}`})
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), "apply", "-auto-approve")
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", tool, err, out)
		}
		sources := NewSources([]Source{{Name: "s", Path: filepath.Join(dir, "terraform.tfstate")}})
		expect(t, sources, "output.pin[0]", "CANARY", true)
		expect(t, sources, `terraform_data.d["a.b"].input.value.pin`, "CANARY", true)
		expect(t, sources, `terraform_data.d["a.b"].output.value.pin`, "CANARY", true)
		expect(t, sources, `terraform_data.d["a.b"].input.value.open`, "shown", false)
	}
}

func TestStatesAreReadFromS3(t *testing.T) {
	server := fixture.NewS3(t)
	for name, value := range server.Env() {
		t.Setenv(name, value)
	}
	t.Setenv("HOME", t.TempDir())
	in := func(workspace, prefix, region string) *Sources {
		return NewSources([]Source{{Name: "s", S3: &S3{
			Bucket: fixture.S3Bucket, Key: "net/state", Region: region, Workspace: workspace, WorkspaceKeyPrefix: prefix, Endpoint: server.Endpoint, UsePathStyle: true,
		}}})
	}
	for _, c := range [][3]string{{"", "", "net/state"}, {"default", "x", "net/state"}, {"prod", "", "env:/prod/net/state"}, {"prod", "ws/", "ws/prod/net/state"}} {
		server.Put(t, c[2], []byte(`{"version":4,"outputs":{"key":{"value":"`+c[2]+`"}}}`))
		expect(t, in(c[0], c[1], fixture.S3Region), "output.key", c[2], false)
	}
	refused := func(sources *Sources, reason string) {
		t.Helper()
		if _, err := sources.Lookup(t.Context(), "s", "output.key"); err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("want %q, got %v", reason, err)
		}
	}
	refused(in("absent", "", fixture.S3Region), "s3://states/env:/absent/net/state: no state is there")
	refused(in("", "", ""), "no region")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "CANARY")
	refused(in("", "", fixture.S3Region), "403")
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"output.zones[1]", `module.edge["eu"].data.dns_zone.main.id`, `queue.jobs[00].tags["a\"]"]`, "db.main.users.0", "module.module.module", "["} {
		f.Add(seed)
	}
	loaded, err := parseState([]byte(sample))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseAddress(text)
		if err != nil {
			return
		}
		if again, err := ParseAddress(address.String()); err != nil || !reflect.DeepEqual(again, address) {
			t.Fatalf("%q prints as %s, which parses as %v, %v", text, address, again, err)
		}
		value, _ := loaded.lookup(address)
		if shown, _ := value.JSON(); strings.Contains(shown, "CANARY") && !value.Sensitive {
			t.Fatalf("%s is not sensitive", address)
		}
	})
}

package chart

import "testing"

func TestAVendorsSuffixDoesNotFailKubeVersion(t *testing.T) {
	for _, one := range []struct {
		version, needs string
		fits           bool
	}{
		{"v1.31.4-eks-2d5f260", ">=1.25.0", true},
		{"v1.31.4-eks-2d5f260", ">=1.25.0-0", true},
		{"v1.31.4-eks-2d5f260", ">=1.31.4", true},
		{"v1.31.4-eks-2d5f260", "~1.31 || ~1.32", true},
		{"v1.30.5-gke.1014001", ">= 1.25, < 1.31", true},
		{"v1.31.4+k3s1", "^1.25", true},
		{"v1.28.3-vendor.05", ">=1.25.0", true},
		{"v1.31.4-eks-2d5f260", ">=1.32.0", false},
		{"v1.31.4-eks-2d5f260", "<1.31.0", false},
	} {
		c := newChart(t, files{"Chart.yaml": chartYAML("app", "1.0.0") + "kubeVersion: '" + one.needs + "'\n"})
		if _, err := tryRender(t, c, Input{KubeVersion: one.version}); (err == nil) != one.fits {
			t.Errorf("%s against %s: %v", one.version, one.needs, err)
		}
	}
	c := newChart(t, files{"templates/a.yaml": manifest("Pod", "{{ .Capabilities.KubeVersion.Version }}", "")})
	item(t, mustRender(t, c, Input{KubeVersion: "v1.31.4-eks-2d5f260"}), "Pod", "v1.31.4-eks-2d5f260")
}

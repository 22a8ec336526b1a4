package chart

import (
	"strings"

	"github.com/tazuna/terraform-provider-tazuna/internal/render"
)

// Info gives the chart's name and versions, and the digest that Source ends in.
func (c *Chart) Info() render.ChartInfo {
	return render.ChartInfo{
		Name:       c.root.Name(),
		Version:    c.root.Metadata.Version,
		AppVersion: c.root.Metadata.AppVersion,
		Digest:     c.source[strings.LastIndexByte(c.source, ' ')+1:],
	}
}

package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"time"
)

// panel is one workload at one latency.
type panel struct {
	workload string
	latency  time.Duration
}

// panels returns those that were measured: the real platform, and then the main generated workload at each latency.
func (b *bench) panels() []panel {
	panels := []panel{{platformName, b.latencies[0]}}
	for _, latency := range b.latencies {
		panels = append(panels, panel{sized(b.objects), latency})
	}
	return slices.DeleteFunc(panels, func(p panel) bool {
		return !slices.ContainsFunc(b.cells(p.latency), func(c cell) bool { return c.workload == p.workload })
	})
}

// chart draws the panels as bars. Each group has a scale of its own.
func (b *bench) chart() string {
	const labelWidth, barWidth, panelWidth, rowHeight, margin = 110, 230, 420, 20, 16
	var body strings.Builder
	text := func(x, y int, style, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, style, html.EscapeString(content))
	}
	height, panels := 0, b.panels()
	for i, p := range panels {
		x, y := margin+i*panelWidth, margin+rowHeight/2
		text(x, y, `font-size="15" font-weight="bold"`, p.workload+": "+strings.ToLower(latencyTitle(p.latency)))
		for _, step := range []string{create, coldPlan, plan, change, upgrade} {
			cells := slices.DeleteFunc(b.cells(p.latency), func(c cell) bool { return c.workload != p.workload || c.step != step })
			if len(cells) == 0 {
				continue
			}
			y += rowHeight * 3 / 2
			text(x, y, `font-weight="bold"`, stepTitle(step))
			longest := 0.0
			for _, c := range cells {
				s, _ := b.summary(c)
				longest = max(longest, s.took.Seconds())
			}
			for _, c := range cells {
				y += rowHeight
				s, _ := b.summary(c)
				width, color := max(1, int(barWidth*s.took.Seconds()/longest)), "#a8b0ba"
				if c.tool == ourName || c.tool == graphName {
					color = "#2563eb"
				}
				text(x, y, "", c.tool)
				fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"14\" fill=\"%s\"/>\n", x+labelWidth, y-11, width, color)
				text(x+labelWidth+width+6, y, "", fmt.Sprintf("%.2f s", s.took.Seconds()))
			}
		}
		height = max(height, y+margin)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" role="img">
<title>Median time of whole runs; shorter is better</title>
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, margin+len(panels)*panelWidth, height, &body)
}

package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// chart draws the main workload as bars. Each group has a scale of its own.
func (b *bench) chart() string {
	const labelWidth, barWidth, panelWidth, rowHeight, margin = 110, 230, 420, 20, 16
	var body strings.Builder
	text := func(x, y int, style, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, style, html.EscapeString(content))
	}
	height := 0
	for panel, latency := range b.latencies {
		x, y := margin+panel*panelWidth, margin+rowHeight/2
		text(x, y, `font-size="15" font-weight="bold"`, sized(b.objects)+": "+strings.ToLower(latencyTitle(latency)))
		for _, step := range []string{create, plan, change} {
			cells := slices.DeleteFunc(b.cells(latency), func(c cell) bool { return c.workload != sized(b.objects) || c.step != step })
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
				if c.tool == ourName {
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
`, margin+len(b.latencies)*panelWidth, height, &body)
}

package generated

import "time"

func (p *Pass) now() (time.Time, error) {
	call := request{
		function: "now",
		make:     func() (Value, error) { return Value{Value: time.Now().UTC().Format(time.RFC3339Nano)}, nil },
		marker: func(random markerSource) string {
			const start, centuries = 2_000_000_000, 6_000_000_000
			return time.Unix(start+random.Int64N(centuries), 0).UTC().Format(time.RFC3339Nano)
		},
		other: func(v Value) Value {
			// Every part of a date differs, whichever of them a template prints.
			then, _ := time.Parse(time.RFC3339Nano, v.Value)
			other := time.Date(then.Year()+1, then.Month()%12+1, then.Day()%27+1, (then.Hour()+13)%24,
				(then.Minute()+11)%60, (then.Second()+11)%60, (then.Nanosecond()+111111111)%1e9, time.UTC)
			return Value{Value: other.Format(time.RFC3339Nano)}
		},
	}
	id := "now"
	if p.ClockPerCall {
		var err error
		if id, err = p.Identify("now", ""); err != nil {
			return time.Time{}, err
		}
	}
	value, err := p.generateAs(id, call)
	instant, _ := time.Parse(time.RFC3339Nano, value.Value)
	return instant, err
}

// instantOfPass is now for a pass with one instant, in which reading the clock cannot fail.
func (p *Pass) instantOfPass() time.Time {
	instant, _ := p.now()
	return instant
}

func (p *Pass) ago(date any) (string, error) {
	if !p.ClockPerCall {
		return p.instantOfPass().Sub(p.instant(date)).Round(time.Second).String(), nil
	}
	return p.text(request{function: "ago", args: []any{date}}, func() (string, error) {
		return sprigFuncs()["ago"].(func(any) string)(date), nil
	})
}

// instant reads a date as Sprig does, for which anything else means now.
func (p *Pass) instant(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case *time.Time:
		return *date
	case int64:
		return time.Unix(date, 0)
	case int32:
		return time.Unix(int64(date), 0)
	case int:
		return time.Unix(int64(date), 0)
	}
	return p.instantOfPass()
}

// DateFuncs returns, for a pass with one instant, the date functions that fall back
// on the clock. They read the local zone as UTC: plan and apply may run on different machines.
func (p *Pass) DateFuncs() map[string]any {
	inZone := func(layout string, date any, zone string) string {
		location, err := time.LoadLocation(zone)
		if err != nil || zone == "Local" {
			location = time.UTC
		}
		return p.instant(date).In(location).Format(layout)
	}
	return map[string]any{
		"date":           func(layout string, date any) string { return inZone(layout, date, "UTC") },
		"dateInZone":     inZone,
		"date_in_zone":   inZone,
		"htmlDate":       func(date any) string { return inZone(time.DateOnly, date, "UTC") },
		"htmlDateInZone": func(date any, zone string) string { return inZone(time.DateOnly, date, zone) },
		"mustToDate":     time.Parse,
		"toDate": func(layout, text string) time.Time {
			date, _ := time.Parse(layout, text)
			return date
		},
		"durationRound": func(duration any) string {
			if since, ok := duration.(time.Time); ok {
				duration = int64(p.instantOfPass().Sub(since))
			}
			return sprigFuncs()["durationRound"].(func(any) string)(duration)
		},
	}
}

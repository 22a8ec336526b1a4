package gotpl

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// durationFuncs are those that Helm 4 adds. As there, only mustToDuration
// fails on what is not a duration; the others read it as zero.
func durationFuncs() map[string]any {
	const day = 24 * time.Hour
	orZero := func(value any) time.Duration {
		duration, _ := toDuration(value)
		return duration
	}
	funcs := map[string]any{
		"mustToDuration":     toDuration,
		"durationRoundTo":    func(value, unit any) time.Duration { return orZero(value).Round(orZero(unit)) },
		"durationTruncateTo": func(value, unit any) time.Duration { return orZero(value).Truncate(orZero(unit)) },
	}
	for name, unit := range map[string]time.Duration{"Nanoseconds": 1, "Microseconds": time.Microsecond, "Milliseconds": time.Millisecond} {
		funcs["duration"+name] = func(value any) int64 { return int64(orZero(value) / unit) }
	}
	for name, unit := range map[string]time.Duration{"Seconds": time.Second, "Minutes": time.Minute, "Hours": time.Hour, "Days": day, "Weeks": 7 * day} {
		funcs["duration"+name] = func(value any) float64 {
			duration := orZero(value)
			return float64(duration/unit) + float64(duration%unit)/float64(unit)
		}
	}
	return funcs
}

// toDuration reads Go's notation, such as 1h30m, or a number of seconds.
func toDuration(value any) (time.Duration, error) {
	if duration, ok := value.(time.Duration); ok {
		return duration, nil
	}
	text := strings.TrimSpace(fmt.Sprint(value))
	if duration, err := time.ParseDuration(text); err == nil {
		return duration, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	nanoseconds := seconds * float64(time.Second)
	if fits := math.Abs(nanoseconds) < math.MaxInt64; err != nil || !fits {
		return 0, fmt.Errorf("the %v is not a duration: write one such as 1h30m, or a number of seconds", reflect.ValueOf(value).Kind())
	}
	if seconds == math.Trunc(seconds) {
		return time.Duration(seconds) * time.Second, nil
	}
	return time.Duration(nanoseconds), nil
}

package spec

import (
	"fmt"
	"net"
	"net/url"
	"time"
)

var (
	isHostname = pattern(`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?(\.[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?)*$`)
	isEmail    = pattern(`^[a-zA-Z0-9._%+-]+@[a-zA-Z0-9.-]+\.[a-zA-Z]{2,}$`)
	isUUID     = pattern(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	isSemver   = pattern(`^v?\d+\.\d+\.\d+(-[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)?(\+[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*)?$`)
)

// formatProblem says why a var's text does not have a hint's format, or gives "" if it does.
func formatProblem(format, text string) string {
	ok, example := true, ""
	switch format {
	case "hostname":
		ok, example = isHostname(text), "db.example.com"
	case "url":
		parsed, err := url.ParseRequestURI(text)
		ok, example = err == nil && parsed.Scheme != "", "https://example.com/path"
	case "email":
		ok, example = isEmail(text), "ops@example.com"
	case "ip":
		ok, example = net.ParseIP(text) != nil, "192.0.2.1"
	case "cidr":
		_, _, err := net.ParseCIDR(text)
		ok, example = err == nil, "192.0.2.0/24"
	case "uuid":
		ok, example = isUUID(text), "123e4567-e89b-12d3-a456-426614174000"
	case "datetime":
		_, err := time.Parse(time.RFC3339, text)
		ok, example = err == nil, "2030-01-31T09:00:00Z"
	case "semver":
		ok, example = isSemver(text), "1.2.3"
	}
	if ok {
		return ""
	}
	return fmt.Sprintf("must have the format %s, such as %s", format, example)
}

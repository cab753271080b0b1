package alibaba

import (
	"strconv"
	"time"
)

// Time reads a time in any of the services' layouts, or gives the zero time: a
// bad one must not fail a read. One without a zone is taken as China's.
func Time(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t
	}
	china := time.FixedZone("UTC+8", 8*60*60)
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04Z07:00"} {
		if t, err := time.ParseInLocation(layout, text, china); err == nil {
			return t
		}
	}
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil && millis > 0 {
		return time.UnixMilli(millis).UTC()
	}
	return time.Time{}
}

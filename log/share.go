package log

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// Share is one process's part of a run.
type Share struct {
	Flops      int64         `json:"flops"`
	Bytes      int64         `json:"bytes"` // memory read and written
	Messages   int64         `json:"messages"`
	BytesSent  int64         `json:"bytes_sent"`
	Reductions int64         `json:"reductions"`
	Waited     time.Duration `json:"waited_ns"` // for other processes
}

// Share returns this process's, given what it has sent.
func (l *Log) Share(messages, bytes, reductions int64, waited time.Duration) Share {
	share := Share{Messages: messages, BytesSent: bytes, Reductions: reductions, Waited: waited}
	for _, stage := range l.Report().Stages {
		share.Flops += stage.HostFlops + stage.DeviceFlops
		share.Bytes += stage.Bytes
	}
	return share
}

// SetShares gives the report those of all processes.
func (l *Log) SetShares(shares []Share) { l.shares = shares }

// writeShares shows the imbalance, as the largest share over the mean.
func writeShares(b *strings.Builder, shares []Share) {
	if len(shares) == 0 {
		return
	}
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%d processes\tleast\tmean\tmost\timbalance\n", len(shares))
	for _, row := range [...]struct {
		name   string
		of     func(Share) int64
		format func(int64) string
	}{
		{"flops", func(s Share) int64 { return s.Flops }, formatFlops},
		{"memory traffic", func(s Share) int64 { return s.Bytes }, formatBytes},
		{"messages sent", func(s Share) int64 { return s.Messages }, formatCount},
		{"bytes sent", func(s Share) int64 { return s.BytesSent }, formatBytes},
		{"all-reduces", func(s Share) int64 { return s.Reductions }, formatCount},
		{"waiting", func(s Share) int64 { return int64(s.Waited) }, func(t int64) string { return formatTime(time.Duration(t)) }},
	} {
		least, most, sum := row.of(shares[0]), int64(0), int64(0)
		for _, share := range shares {
			least, most, sum = min(least, row.of(share)), max(most, row.of(share)), sum+row.of(share)
		}
		mean := float64(sum) / float64(len(shares))
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.2f\n", row.name, row.format(least), row.format(int64(mean)), row.format(most), float64(most)/max(mean, 1))
	}
	_ = table.Flush() // into memory
}

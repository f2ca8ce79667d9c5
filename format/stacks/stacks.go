// Package stacks writes every sample's stack as JSON.
package stacks

import (
	"bufio"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/jsprof/jsprof/profile"
)

// MaxSamples bounds the output, since one line of an aggregated file can claim any count.
const MaxSamples = 200_000_000

// Write writes an array with one entry for each sample: its frames' names,
// innermost first. A row that stands for several samples is repeated.
func Write(w io.Writer, p *profile.Profile) error {
	counts := p.Column(profile.SampleCount)
	var total int64
	for _, count := range counts {
		if total += min(max(count, 0), MaxSamples+1); total > MaxSamples {
			return fmt.Errorf("the profile stands for more than %d samples, each of which would be an entry; use collapsed", MaxSamples)
		}
	}
	quoted := make([][]byte, len(p.Functions))
	for i, f := range p.Functions {
		// The only error is for invalid UTF-8, which is replaced.
		quoted[i], _ = jsontext.AppendQuote(nil, f.Name)
	}

	out := bufio.NewWriter(w)
	_ = out.WriteByte('[') // a failure stays, and shows at the next check
	separator := "\n"
	var entry []byte
	for i, stack := range p.Samples.Stack {
		if i == 0 || stack != p.Samples.Stack[i-1] {
			entry = append(entry[:0], '[')
			for ; stack != 0; stack = p.Stacks[stack].Parent {
				if len(entry) > 1 {
					entry = append(entry, ',')
				}
				entry = append(entry, quoted[p.Frames[p.Stacks[stack].Frame].Function]...)
			}
			entry = append(entry, ']')
		}
		count := int64(1)
		if counts != nil {
			count = counts[i]
		}
		for range count {
			_, _ = out.WriteString(separator)
			separator = ",\n"
			if _, err := out.Write(entry); err != nil {
				return err
			}
		}
	}
	_, _ = out.WriteString("\n]\n")
	return out.Flush()
}

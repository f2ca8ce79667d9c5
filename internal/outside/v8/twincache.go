package v8

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/jsprof/jsprof/internal/outside/v8/calibrate"
	"github.com/jsprof/jsprof/internal/outside/v8/tables"
)

// What a twin has told is kept between runs, so that a second dump needs none. It has offsets, and nothing of the text.

// cacheNameOf is "" for code from eval, which is seldom seen again.
func cacheNameOf(job calibrate.Job) string {
	if job.Eval {
		return ""
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%t %t %q", job.Module, job.Parameters == nil, job.Parameters)
	_, _ = io.WriteString(sum, job.Text)
	return fmt.Sprintf("v8-positions-1-%x", sum.Sum(nil)[:16])
}

func encodeFunctions(functions map[int32]twinFunction) (data []byte) {
	for literal, f := range functions {
		for _, n := range [...]int64{int64(literal), int64(f.start), f.size, int64(len(f.positions.Data))} {
			data = binary.AppendUvarint(data, uint64(n))
		}
		data = append(data, f.positions.Data...)
	}
	return data
}

// decodeFunctions returns nil for no data, and for any that is not whole.
func decodeFunctions(data []byte, extraFlags uint8) (functions map[int32]twinFunction) {
	for len(data) > 0 {
		var fields [4]uint64
		for i := range fields {
			var n int
			if fields[i], n = binary.Uvarint(data); n <= 0 {
				return nil
			}
			data = data[n:]
		}
		literal, start, size, length := fields[0], fields[1], fields[2], fields[3]
		if length > uint64(len(data)) {
			return nil
		}
		if functions == nil {
			functions = map[int32]twinFunction{}
		}
		functions[int32(literal)] = twinFunction{
			shape: shape{start: int32(start), size: int64(size)}, positions: tables.PositionTable{Data: data[:length], ExtraFlags: extraFlags},
		}
		data = data[length:]
	}
	return functions
}

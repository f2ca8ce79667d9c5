package v8

import (
	"reflect"
	"testing"
)

func FuzzTwinCache(f *testing.F) {
	f.Add([]byte{1, 20, 7, 2, 4, 6, 2, 40, 9, 0})
	f.Add([]byte{1, 20, 7, 200})
	f.Fuzz(func(t *testing.T, data []byte) {
		functions := decodeFunctions(data, 1)
		if again := decodeFunctions(encodeFunctions(functions), 1); !reflect.DeepEqual(again, functions) {
			t.Errorf("%v came back as %v", functions, again)
		}
	})
}

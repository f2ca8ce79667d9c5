// Package windows records programs with the Windows build, under Wine, many times over. Any run that ends otherwise
// than without jsprof, or whose recording lacks the program's work, fails it.
//
//	go test ./bench/windows -bench . -benchtime 20x -timeout 1h
package windows

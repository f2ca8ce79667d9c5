package launch

import "strings"

// batchLine returns what cmd.exe must be given after /s /c, so that a .cmd file gets these arguments.
// Windows would leave & and the like bare, and cmd.exe would act on them.
func batchLine(path string, args []string) string {
	line := `""` + path + `"`
	for _, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\"&|<>^(),;=!") {
			arg = `"` + escapeQuoted(arg) + `"`
		}
		line += " " + arg
	}
	return line + `"`
}

// escapeQuoted escapes text for the inside of quotes, as both cmd.exe and a program's C library read them.
func escapeQuoted(text string) string {
	parts := strings.Split(text, `"`)
	for i, part := range parts {
		parts[i] += part[len(strings.TrimRight(part, `\`)):]
	}
	return strings.Join(parts, `""`)
}

package manifest

import "strings"

// unknownInstance stands for the instance while a template is read, and stays in a global template.
const unknownInstance = "%i"

// publicName gives a template's name for its unknown instance.
func publicName(name string) string { return strings.ReplaceAll(name, unknownInstance, "") }

// withAnyInstance fills in an unknown instance, so that the text around it can be checked.
func withAnyInstance(text string) string { return strings.ReplaceAll(text, unknownInstance, "i") }

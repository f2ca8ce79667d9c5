package route

import "errors"

func askFirefoxToWrite(int) error {
	return errors.New("on Windows it must be quit from its menu before the recording ends")
}

func interruptGroup(int) {}

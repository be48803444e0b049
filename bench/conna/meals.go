package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/runtime/conna"
	"vitrine/runtime/dataset"
)

type mealsCommand struct {
	Table string `arg:"" type:"existingfile" help:"Rows of user_id, split, item_1, item_2, item_3."`
	Out   string `required:"" help:"Folder for the logs."`
}

// Run gives a test bundle the last items of its user's training rows as its history, and a training bundle
// the last items of the user's other training rows, shuffled.
func (c *mealsCommand) Run() error {
	text, err := os.ReadFile(c.Table)
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return err
	}
	logs, meals := map[string][]dataset.Bundle{}, map[string][][]string{}
	for _, row := range rows[1:] {
		user, split, items := row[0], row[1], row[2:]
		logs[split] = append(logs[split], dataset.Bundle{User: user, Items: items, Clicked: true})
		if split == "train" {
			meals[user] = append(meals[user], items)
		}
	}
	history := func(meals [][]string) []string {
		items := slices.Concat(meals[max(0, len(meals)-conna.MaxHistory):]...)
		return items[max(0, len(items)-conna.MaxHistory):]
	}

	for i, b := range logs["test"] {
		logs["test"][i].History = history(meals[b.User])
	}
	rng, done := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	for i, b := range logs["train"] {
		others := slices.Delete(slices.Clone(meals[b.User]), done[b.User], done[b.User]+1)
		rng.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		logs["train"][i].History = history(others)
		done[b.User]++
	}
	return errors.Join(os.MkdirAll(c.Out, 0o755),
		writeLog(filepath.Join(c.Out, "train.jsonl"), logs["train"]),
		writeLog(filepath.Join(c.Out, "test.jsonl"), logs["test"]))
}

func writeLog(path string, log []dataset.Bundle) error {
	var text bytes.Buffer
	encoder := jsontext.NewEncoder(&text)
	for _, b := range log {
		if err := json.MarshalEncode(encoder, b); err != nil {
			return err
		}
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

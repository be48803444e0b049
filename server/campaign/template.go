package campaign

import (
	"bytes"
	"context"
	"slices"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/render"
	"vitrine/server/state"
)

// Templates are every advertiser's templates, the built-in ones included.
type Templates struct {
	*Library[api.Layout, *render.Template]
}

// NewTemplates returns the templates in a store.
func NewTemplates(s *state.Store) *Templates {
	parse := func(layout *api.Layout) (*render.Template, error) { return render.ParseTemplate(*layout) }
	return &Templates{newLibrary(s, "template", render.BuiltIn(), parse)}
}

// Put creates or replaces a template. It may take a built-in one's place.
func (t *Templates) Put(ctx context.Context, advertiser, id string, layout api.Layout) (*api.Template, error) {
	template, err := render.ParseTemplate(bytes.Clone(layout))
	if err != nil {
		return nil, err
	}
	return describe(id, template), t.table.Set(ctx, advertiser, id, &layout)
}

// Get returns a template, or a fault.NotFound.
func (t *Templates) Get(ctx context.Context, advertiser, id string) (*api.Template, error) {
	templates, err := t.Ready(ctx, advertiser)
	if err != nil {
		return nil, err
	}
	if template, ok := templates.ByID[id]; ok {
		return describe(id, template), nil
	}
	return nil, t.table.Missing(id)
}

// Page returns some templates in the order of their ids.
func (t *Templates) Page(ctx context.Context, advertiser, after string, limit int) (page api.TemplatePage, err error) {
	templates, err := t.Ready(ctx, advertiser)
	if err != nil {
		return page, err
	}
	start, _ := slices.BinarySearch(templates.IDs, after+"\x00")
	ids := templates.IDs[start:]
	if len(ids) > limit {
		ids, page.Next = ids[:limit], ids[limit-1]
	}
	for _, id := range ids {
		page.Templates = append(page.Templates, *describe(id, templates.ByID[id]))
	}
	return page, nil
}

// Delete removes one of an advertiser's own templates.
func (t *Templates) Delete(ctx context.Context, advertiser, id string) error {
	err := t.table.Delete(ctx, advertiser, id)
	if fault.CodeOf(err) == fault.NotFound && render.BuiltIn()[id] != nil {
		return fault.New(fault.Conflict, "", "template %q is built in; list the others in a campaign to do without it", id)
	}
	return err
}

func describe(id string, t *render.Template) *api.Template {
	return &api.Template{
		ID: id, BuiltIn: render.BuiltIn()[id] == t, Width: t.Width, Height: t.Height,
		ItemSlots: t.ItemSlots, SloganSlots: t.SloganSlots, Layout: t.Layout,
	}
}

package feed

import (
	"slices"

	"vitrine/internal/table"
)

// The columns, by the names that errors and the manual give them.
const (
	productID     = "product_id"
	title         = "title"
	link          = "link"
	price         = "price"
	salePrice     = "sale_price"
	salePeriod    = "sale_price_effective_date"
	currency      = "currency"
	category      = "category"
	availability  = "availability"
	startsAt      = "starts_at"
	endsAt        = "ends_at"
	productPaused = "product_paused"
	control       = "control"
	image         = "image_link"
	sourceURL     = "source_url"
	moreImages    = "additional_image_link"
	creativeID    = "creative_id"
	priorCTR      = "prior_ctr"
	paused        = "paused"
	impressions   = "impressions"
	clicks        = "clicks"
	day           = "day"
)

var (
	imageColumn       = merchant(image, "image_url", "image", "image_src", "image_path")
	creativeColumn    = table.Column{Name: creativeID, Aliases: []string{"creative"}}
	impressionsColumn = table.Column{Name: impressions, Aliases: []string{"impr", "imps", "impression", "views"}}
	clicksColumn      = table.Column{Name: clicks, Aliases: []string{"click"}}

	productColumns = []table.Column{
		{Name: productID, Aliases: []string{"g:id", "id", "offer_id", "item_id", "sku"}, Required: true},
		merchant(title, "name", "product_name", "product_title"),
		merchant(link, "url", "product_url", "product_link"),
		merchant(price, "regular_price"),
		merchant(salePrice),
		merchant(salePeriod),
		{Name: currency, Aliases: []string{"currency_code"}},
		merchant(category, "g:product_type", "product_type", "product_types", "g:google_product_category", "google_product_category"),
		merchant(availability, "stock_status", "in_stock"),
		{Name: startsAt},
		merchant(endsAt, "g:expiration_date", "expiration_date"),
		{Name: productPaused},
		{Name: control},
		imageColumn,
		{Name: sourceURL},
		repeated(merchant(moreImages, "additional_image_links", "additional_images", "images", "image_urls")),
		creativeColumn,
		{Name: priorCTR},
		{Name: paused},
	}

	countColumns = []table.Column{
		{Name: productID, Aliases: []string{"product", "item_id", "sku"}, Required: true},
		required(creativeColumn),
		required(impressionsColumn),
		required(clicksColumn),
		{Name: day, Aliases: []string{"date"}},
	}

	// offerColumns are found in a catalogue that is exported with its counts, but not in a report.
	offerColumns = []string{price, availability, paused, "creatives"}

	telltales = func() []table.Column {
		columns := []table.Column{imageColumn, creativeColumn, impressionsColumn, clicksColumn}
		for _, name := range offerColumns {
			columns = append(columns, merchant(name))
		}
		for i := range columns {
			columns[i].Repeats = true // a doubled column is reported once the content is known
		}
		return columns
	}()
)

// contentOf tells what a file holds from the telltales that it has.
func contentOf(has func(column string) bool) Content {
	counted := has(impressions) || has(clicks)
	if counted && !slices.ContainsFunc(offerColumns, has) && (has(creativeID) || !has(image)) {
		return Counts
	}
	return Products
}

func (c Content) columns() []table.Column {
	if c == Counts {
		return countColumns
	}
	return productColumns
}

// merchant is a column that also goes by its name in Google's namespace.
func merchant(name string, aliases ...string) table.Column {
	return table.Column{Name: name, Aliases: append([]string{"g:" + name}, aliases...)}
}

func required(c table.Column) table.Column {
	c.Required = true
	return c
}

func repeated(c table.Column) table.Column {
	c.Repeats = true
	return c
}

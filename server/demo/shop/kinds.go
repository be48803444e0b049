package shop

// kind is a sort of product, with its illustration. The drawing stands on y = 90, and is made in
// the product's colour with a darker and a lighter shade of it.
type kind struct {
	name     string
	category string
	price    float64
	draw     func(p pen, main, dark, light rgb)
}

// kinds takes the eight categories in turn, so that the best sellers are of all sorts.
var kinds = []kind{
	{"sneakers", "footwear", 85, func(p pen, main, dark, light rgb) {
		p.shape(main, 11, 42, 20, 47, 32, 46, 40, 35, 47, 38, 54, 51, 68, 61, 84, 66, 90, 76, 9, 76)
		p.shape(dark, 11, 42, 19, 47, 22, 76, 9, 76)
		p.shape(light, 73, 63, 84, 66, 90, 76, 68, 76)
		p.line(cream, 2.4, 42, 48, 49, 44)
		p.line(cream, 2.4, 47, 55, 54, 50)
		p.line(cream, 2.4, 54, 60, 60, 55)
		p.disc(cream, 33, 62, 5)
		p.box(ink, 7, 82, 86, 7, 3.5)
		p.box(cream, 6, 75, 88, 11, 5)
	}},
	{"headphones", "electronics", 140, func(p pen, main, dark, light rgb) {
		p.line(steel, 4, 20, 46, 20, 60)
		p.line(steel, 4, 80, 46, 80, 60)
		p.arc(main, 8, 50, 46, 30, 180, 360)
		p.arc(dark, 11, 50, 46, 29, 232, 308)
		p.box(ink, 24, 51, 13, 37, 6.5)
		p.box(ink, 63, 51, 13, 37, 6.5)
		p.box(main, 11, 54, 19, 31, 9)
		p.box(main, 70, 54, 19, 31, 9)
		p.line(light, 2.5, 17, 64, 17, 75)
		p.line(light, 2.5, 83, 64, 83, 75)
	}},
	{"armchair", "home", 390, func(p pen, main, dark, light rgb) {
		p.line(wood, 4.5, 26, 76, 22, 89)
		p.line(wood, 4.5, 74, 76, 78, 89)
		p.box(main, 22, 18, 56, 54, 14)
		for _, x := range []float64{37, 50, 63} {
			p.disc(dark, x, 36, 1.8)
		}
		p.box(light, 24, 55, 52, 15, 6)
		p.box(dark, 14, 67, 72, 12, 5)
		p.box(dark, 11, 45, 16, 33, 8)
		p.box(dark, 73, 45, 16, 33, 8)
	}},
	{"backpack", "bags", 75, func(p pen, main, dark, light rgb) {
		p.arc(dark, 3.5, 50, 20, 8, 180, 360)
		p.box(dark, 17, 57, 66, 27, 6)
		p.box(main, 24, 19, 52, 71, 16)
		p.box(dark, 24, 19, 52, 28, 14)
		p.box(light, 33, 60, 34, 22, 5)
		p.line(dark, 1.6, 37, 67, 63, 67, 63, 72)
		for _, x := range []float64{36, 59} {
			p.box(wood, x, 34, 5, 20, 2)
			p.box(gold, x-1, 44, 7, 4, 1)
		}
	}},
	{"teapot", "kitchen", 38, func(p pen, main, dark, light rgb) {
		p.arc(dark, 5.5, 76, 58, 14, -110, 100)
		p.shape(dark, 26, 76, 15, 64, 8, 41, 14, 41, 21, 54, 30, 56)
		p.box(dark, 34, 82, 32, 8, 3)
		p.disc(gold, 50, 26, 4.5)
		p.oval(dark, 50, 37, 16, 8, 0)
		p.oval(main, 50, 61, 29, 26, 0)
		for _, x := range []float64{32, 44, 56, 68} {
			p.disc(light, x, 62, 3.4)
		}
	}},
	{"T-shirt", "clothing", 24, func(p pen, main, dark, light rgb) {
		p.shape(dark, 26, 22, 9, 42, 20, 52, 30, 44, 70, 44, 80, 52, 91, 42, 74, 22)
		p.shape(main, 39, 17, 26, 22, 30, 44, 29, 87, 71, 87, 70, 44, 74, 22, 61, 17, 50, 19)
		p.oval(dark, 50, 21, 10, 5.5, 0)
		p.arc(light, 2.6, 50, 15, 12, 12, 168)
		p.disc(gold, 50, 48, 9)
		p.shape(cream, 39, 59, 46, 50, 51, 56, 55, 53, 61, 59)
	}},
	{"rubber plant", "garden", 32, func(p pen, main, dark, light rgb) {
		p.line(pine, 2.4, 50, 64, 50, 28)
		p.oval(pine, 35, 49, 17, 8, 25)
		p.oval(leaf, 65, 48, 17, 8, -28)
		p.oval(leaf, 37, 31, 16, 7.5, 40)
		p.oval(pine, 63, 30, 16, 7.5, -42)
		p.oval(leaf, 50, 20, 6.5, 13, 0)
		pot(p, main, dark, light)
	}},
	{"tent", "outdoors", 210, func(p pen, main, dark, light rgb) {
		p.line(steel, 2, 50, 30, 50, 13)
		p.shape(gold, 52, 14, 61, 17, 52, 20)
		p.shape(main, 50, 27, 8, 87, 92, 87)
		p.shape(dark, 50, 27, 50, 87, 92, 87)
		p.shape(light, 50, 46, 27, 78, 38, 87, 62, 87, 73, 78)
		p.shape(ink, 50, 50, 39, 87, 61, 87)
	}},
	{"boots", "footwear", 130, func(p pen, main, dark, light rgb) {
		p.box(dark, 21, 11, 5, 14, 2)
		p.shape(main, 23, 20, 55, 20, 56, 50, 66, 60, 80, 64, 86, 71, 86, 80, 20, 80, 20, 66, 24, 52)
		p.box(light, 20, 17, 38, 9, 4)
		p.shape(dark, 74, 63, 80, 64, 86, 71, 86, 80, 68, 80, 69, 70)
		for _, y := range []float64{33, 41, 49} {
			p.line(gold, 2.2, 47, y, 56, y)
		}
		p.shape(ink, 19, 80, 87, 80, 87, 88, 50, 88, 42, 84, 39, 88, 19, 88)
	}},
	{"camera", "electronics", 320, func(p pen, main, dark, light rgb) {
		p.box(ink, 18, 29, 13, 8, 2)
		p.shape(light, 36, 36, 41, 26, 59, 26, 64, 36)
		p.box(light, 10, 34, 80, 54, 9)
		p.box(main, 10, 47, 80, 32, 0)
		p.box(gold, 73, 38, 10, 5, 2)
		p.disc(cream, 50, 62, 21)
		p.disc(ink, 50, 62, 17)
		p.disc(dark, 50, 62, 10)
		p.disc(white, 46, 58, 3)
	}},
	{"table lamp", "home", 68, func(p pen, main, dark, light rgb) {
		p.line(wood, 4, 50, 46, 50, 64)
		p.line(gold, 1.2, 66, 48, 66, 58)
		p.disc(gold, 66, 59, 2)
		p.oval(dark, 50, 74, 14, 15, 0)
		p.box(wood, 37, 85, 26, 5, 2.5)
		p.shape(main, 36, 14, 64, 14, 77, 48, 23, 48)
		p.line(light, 1.6, 42, 17, 35, 45)
		p.line(light, 1.6, 50, 17, 50, 45)
		p.line(light, 1.6, 58, 17, 65, 45)
	}},
	{"tote bag", "bags", 36, func(p pen, main, dark, light rgb) {
		p.shape(main, 23, 39, 77, 39, 81, 88, 19, 88)
		p.shape(dark, 20, 77, 80, 77, 81, 88, 19, 88)
		p.arc(wood, 3.5, 50, 28, 14, 180, 360)
		for _, x := range []float64{36, 64} {
			p.line(wood, 3.5, x, 28, x, 47)
			p.disc(gold, x, 47, 2.6)
		}
		p.disc(light, 50, 61, 8)
	}},
	{"mug", "kitchen", 14, func(p pen, main, dark, light rgb) {
		for _, x := range []float64{33, 45, 57} {
			p.arc(steel, 2.2, x, 16, 4, 110, 270)
			p.arc(steel, 2.2, x-2.7, 23.5, 4, -70, 90)
		}
		p.arc(dark, 7, 69, 62, 14, -90, 90)
		p.box(main, 20, 50, 50, 40, 12)
		p.box(main, 20, 38, 50, 30, 0)
		p.box(light, 20, 57, 50, 10, 0)
		p.oval(light, 45, 38, 25, 5.5, 0)
		p.oval(0x5b3a29, 45, 38.5, 21.5, 3.6, 0)
	}},
	{"dress", "clothing", 70, func(p pen, main, dark, light rgb) {
		p.line(dark, 3, 40, 12, 40, 24)
		p.line(dark, 3, 60, 12, 60, 24)
		p.shape(main, 40, 22, 50, 28, 60, 22, 64, 30, 59, 45, 79, 83, 64, 87, 50, 88, 36, 87, 21, 83, 41, 45, 36, 30)
		p.line(light, 1.6, 45, 53, 36, 83)
		p.line(light, 1.6, 50, 53, 50, 84)
		p.line(light, 1.6, 55, 53, 64, 83)
		p.box(dark, 38.5, 42, 23, 6, 2)
		p.disc(gold, 50, 45, 2.4)
	}},
	{"cactus", "garden", 18, func(p pen, main, dark, light rgb) {
		p.line(pine, 9, 30, 32, 30, 46, 48, 48)
		p.line(pine, 9, 70, 25, 70, 39, 52, 41)
		p.box(leaf, 40, 15, 20, 56, 10)
		p.line(pine, 1.3, 46.5, 25, 46.5, 60)
		p.line(pine, 1.3, 53.5, 25, 53.5, 60)
		p.disc(gold, 53, 15, 4)
		pot(p, main, dark, light)
	}},
	{"flask", "outdoors", 28, func(p pen, main, dark, light rgb) {
		p.arc(ink, 3, 50, 15, 6, 180, 360)
		p.box(steel, 42, 22, 16, 9, 0)
		p.box(ink, 39, 15, 22, 9, 3)
		p.box(main, 33, 28, 34, 50, 13)
		p.box(dark, 33, 70, 34, 20, 7)
		p.box(main, 33, 55, 34, 25, 0)
		p.shape(cream, 42, 64, 48, 53, 52, 60, 54, 58, 58, 64)
		p.line(light, 2.4, 39, 39, 39, 48)
	}},
	{"socks", "footwear", 12, func(p pen, main, dark, light rgb) {
		for i, c := range []rgb{dark, main} {
			x, y := 43+22*float64(i), 14+7*float64(i)
			p.line(c, 21, x, y+12, x, y+42, x-20, y+57)
			p.disc(light, x-20, y+57, 10.5)
			p.line(c, 21, x, y+42, x-13, y+52)
			p.box(light, x-11.5, y, 23, 11, 2.5)
			p.box(cream, x-10.5, y+17, 21, 3, 0)
			p.box(gold, x-10.5, y+23, 21, 3, 0)
		}
	}},
	{"speaker", "electronics", 110, func(p pen, main, dark, light rgb) {
		p.box(ink, 31, 84, 8, 6, 2)
		p.box(ink, 61, 84, 8, 6, 2)
		p.box(main, 25, 12, 50, 75, 9)
		for _, cone := range [][2]float64{{30, 10}, {63, 18}} {
			y, r := cone[0], cone[1]
			p.disc(light, 50, y, r)
			p.disc(ink, 50, y, r-2.5)
			p.disc(dark, 50, y, r/3)
		}
	}},
	{"alarm clock", "home", 30, func(p pen, main, dark, _ rgb) {
		p.line(dark, 4.5, 34, 78, 27, 88)
		p.line(dark, 4.5, 66, 78, 73, 88)
		p.line(steel, 3, 27, 24, 50, 55, 73, 24)
		p.oval(gold, 28, 25, 13, 7, -38)
		p.oval(gold, 72, 25, 13, 7, 38)
		p.disc(main, 50, 55, 31)
		p.disc(cream, 50, 55, 24.5)
		p.line(ink, 2.8, 39, 48, 50, 55, 64, 43)
		p.disc(dark, 50, 55, 3)
	}},
	{"suitcase", "bags", 180, func(p pen, main, dark, light rgb) {
		p.line(steel, 2.6, 41, 30, 41, 12, 59, 12, 59, 30)
		p.box(ink, 38, 9, 24, 5, 2.5)
		p.disc(ink, 35, 86, 4)
		p.disc(ink, 65, 86, 4)
		p.box(main, 26, 27, 48, 57, 8)
		for _, x := range []float64{36, 45.3, 54.7, 64} {
			p.line(dark, 2.4, x, 36, x, 75)
		}
		p.disc(light, 62, 68, 6.5)
	}},
	{"casserole", "kitchen", 95, func(p pen, main, dark, light rgb) {
		p.box(dark, 7, 57, 86, 7, 3.5)
		p.box(gold, 43, 28, 14, 6, 3)
		p.box(gold, 47.5, 32, 5, 8, 0)
		p.oval(light, 50, 50, 32, 13, 0)
		p.box(main, 17, 50, 66, 40, 14)
		p.box(main, 17, 50, 66, 16, 0)
		p.box(dark, 14, 48, 72, 5, 2.5)
		p.line(light, 2.4, 25, 62, 25, 75)
	}},
	{"sweater", "clothing", 65, func(p pen, main, dark, light rgb) {
		p.line(dark, 13, 30, 28, 20, 48, 16, 74)
		p.line(dark, 13, 70, 28, 80, 48, 84, 74)
		p.box(light, 9.5, 75, 12, 7, 2)
		p.box(light, 78.5, 75, 12, 7, 2)
		p.shape(main, 41, 19, 29, 23, 29, 82, 71, 82, 71, 23, 59, 19)
		p.box(light, 29, 81, 42, 7, 2)
		p.box(light, 39, 13, 22, 10, 4)
		for _, y := range []float64{40, 49} {
			p.line(cream, 2.2, 32, y+5, 38, y, 44, y+5, 50, y, 56, y+5, 62, y, 68, y+5)
		}
	}},
	{"watering can", "garden", 26, func(p pen, main, dark, light rgb) {
		p.arc(dark, 4.5, 76, 62, 15, -90, 90)
		p.arc(dark, 4, 56, 42, 16, 180, 360)
		p.shape(dark, 37, 82, 16, 46, 19, 44, 39, 68)
		p.oval(gold, 16, 42, 10, 4.5, -35)
		p.shape(main, 37, 42, 75, 42, 79, 88, 33, 88)
		p.box(light, 34, 39, 44, 5, 2.5)
		p.oval(light, 56, 66, 10, 5.5, -45)
	}},
	{"lantern", "outdoors", 42, func(p pen, main, dark, light rgb) {
		p.arc(steel, 2.4, 50, 27, 17, 160, 380)
		p.box(gold, 34, 36, 32, 40, 8)
		p.oval(cream, 50, 58, 6, 11, 0)
		p.line(dark, 3, 32, 38, 29, 56, 32, 74)
		p.line(dark, 3, 68, 38, 71, 56, 68, 74)
		p.shape(main, 42, 24, 58, 24, 71, 37, 29, 37)
		p.box(main, 27, 73, 46, 17, 5)
		p.disc(light, 50, 81.5, 3.6)
	}},
}

func pot(p pen, main, dark, light rgb) {
	p.shape(main, 34, 66, 66, 66, 62, 88, 38, 88)
	p.box(dark, 30, 61, 40, 8, 3)
	p.line(light, 1.8, 40, 80, 45, 76, 50, 80, 55, 76, 60, 80)
}

package sandbox

// Help is called by kong.
func (Options) Help() string {
	return "It needs PostgreSQL's server programs, and calls nothing outside. Without --data, it keeps its data in .sandbox. To start it and see one payment:\n\n" +
		"  tallyline-sandbox --data ~/tallyline-data --port 8400 --demo"
}

// Help is called by kong.
func (DayOptions) Help() string {
	return "Example:\n\n  tallyline-sandbox day --data ~/tallyline-data --orders 1000 --over 2m"
}

// Help is called by kong.
func (BanksOptions) Help() string {
	return "It registers them with `tallyline admin set-institution`, so it needs the same TALLYLINE_DATABASE_URL and " +
		"TALLYLINE_ENCRYPTION_KEYS as `tallyline serve`. Example:\n\n  tallyline-sandbox banks --public-url http://127.0.0.1:8400"
}

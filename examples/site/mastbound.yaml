pages: { root: site }

"""From a thermal camera's files to heat: radiometric forms, palettes and polarity."""

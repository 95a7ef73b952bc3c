# The libraries with which the toolkit reads pictures and sound, a header of each, and its Debian package.
set(tercel_codecs turbojpeg spng exif sndfile samplerate)
set(tercel_codec_headers turbojpeg.h spng.h libexif/exif-loader.h sndfile.h samplerate.h)
set(tercel_codec_packages libturbojpeg0-dev libspng-dev libexif-dev libsndfile1-dev libsamplerate0-dev)

// Argument: the folder of sharp. Truth: libvips's threads do nearly all the work, on stacks that are far larger than the kernel's copy.
const sharp = require(process.argv[2]);
const size = 2000;
const pixels = Buffer.alloc(size * size * 3, 'a pattern of bytes');
(async () => {
  for (const end = Date.now() + 2000; Date.now() < end; ) {
    await sharp(pixels, { raw: { width: size, height: size, channels: 3 } }).rotate(7).resize(900).blur(2).sharpen().jpeg().toBuffer();
  }
})();
